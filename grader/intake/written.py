"""Find written answers in a Markdown file or a notebook, and part them from their prompts."""

import re
from collections import Counter
from collections.abc import Iterable

from grader.course.stubs import BEGIN, END, TEXT_STUB
from grader.source.notebook import Cell

_HEADING = re.compile(r"^ {0,3}(?:#{1,6}|\*\*(?=[^*\n]*\*\*[ \t]*$))([^\n]*)", re.MULTILINE)
_DECORATION = re.compile(r"^[ *`]*(?:question|q)? ?\d*[.:)] |[(:].*|[\W_]")
_SECTION = re.compile(r"\s*##?[ \t]+(?!\W{0,3}(?:my )?(?:answer|proof|solution|step|part))", re.I)
_PARAGRAPH_END = re.compile(r"(\n[ \t]*\n)")
_WORD = re.compile(r"\w+")
_FILLER = re.compile(rf"[*_]{{0,2}}{TEXT_STUB}[*_]{{0,2}}|{BEGIN}|{END}")


def _key(heading: str) -> str:
    return _DECORATION.sub("", heading[:200].casefold())


class Questions:
    """A set's written questions, with the prompts that the starter file gives them."""

    def __init__(self, names: Iterable[str], starter: str) -> None:
        self._names = {_key(name): name for name in names}
        self._prompts = {
            name: _PARAGRAPH_END.split(text.partition(TEXT_STUB)[0].strip())[::2]
            for name, text in self.sections(starter).items()
            if TEXT_STUB in text
        }

    def sections(self, text: str) -> dict[str, str]:
        """The text under each question's heading, up to that of another question."""
        parts: dict[str, list[str]] = {}
        current: list[str] = []
        start = 0
        for heading in _HEADING.finditer(text):
            name = self._names.get(_key(heading[1]))
            if name and parts.get(name) is not current:
                current.append(text[start : heading.start()])
                current, start = parts.setdefault(name, []), heading.end()
        current.append(text[start:])
        return {name: "".join(texts) for name, texts in parts.items()}

    def from_markdown(self, text: str) -> dict[str, str]:
        sections = self.sections(text)
        if not sections and len(self._names) == 1:
            sections = dict.fromkeys(self._names.values(), text)
        answers = {name: self._answer(name, part) for name, part in sections.items()}
        return {name: answer for name, answer in answers.items() if answer}

    def from_cells(self, cells: list[Cell]) -> dict[str, str]:
        headings = [self._question_of(cell) for cell in cells]
        answers = {name: self._from_cells(name, cells, headings) for name in self._names.values()}
        return {name: answer for name, answer in answers.items() if answer}

    def _question_of(self, cell: Cell) -> str | None:
        heading = _HEADING.match(cell.source.lstrip()) if cell.kind != "code" else None
        return self._names.get(_key(heading[1])) if heading else None

    def _from_cells(self, name: str, cells: list[Cell], headings: list[str | None]) -> str:
        texts = {index: cell.source for index, cell in enumerate(cells) if cell.grade_id == name}
        starts = [index for index, heading in enumerate(headings) if heading == name]
        if starts:
            # The lesson comes first and may have a section of the same name.
            exact = f"## {name}\n", f"## {name} ("  # A release adds the points in brackets.
            start = max(starts, key=lambda it: (f"{cells[it].source}\n".startswith(exact), it))
            if name in self._prompts:
                texts[start] = cells[start].source.lstrip().partition("\n")[2]
            for index, cell in enumerate(cells[start + 1 :], start + 1):
                if cell.kind == "code" or cell.grade_id == name:
                    continue
                if headings[index] not in (None, name) or _SECTION.match(cell.source):
                    break
                if not cell.grade_id:
                    texts[index] = cell.source
        return self._answer(name, "\n\n".join(texts[index] for index in sorted(texts)))

    def _answer(self, name: str, text: str) -> str:
        """`text` without the prompt's paragraphs, in their order. What is in doubt is kept."""
        prompt = list(self._prompts.get(name, ()))
        pieces = _PARAGRAPH_END.split(_FILLER.sub("", text).strip())
        begun = False
        for index in range(0, len(pieces), 2):
            if not prompt:
                break
            # Once the answer has begun, a formula from further down the prompt is part of it.
            for place, given in enumerate(prompt[:1] if begun else prompt):
                if (rest := _after(given, pieces[index])) is not None:
                    pieces[index] = rest
                    del prompt[: place + 1]
                    break
            begun = begun or bool(pieces[index].strip())
        return "".join(pieces).strip()


def _after(given: str, paragraph: str) -> str | None:
    """What `paragraph` adds to the prompt's paragraph `given`; None if it is another one."""
    paragraph, given = paragraph.strip(), given.strip()
    if paragraph.startswith(given):
        return paragraph[len(given) :]
    if not len(given) / 2 < len(paragraph) < len(given) * 2:
        return None
    ours, theirs = (Counter(_WORD.findall(text.casefold())) for text in (given, paragraph))
    # Wrapped anew, or with a word or two changed.
    slack = min(3, ours.total() // 4)
    return "" if max((ours - theirs).total(), (theirs - ours).total()) <= slack else None
