"""Find written answers in a Markdown file or a notebook, and part them from their prompts."""

import hashlib
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from grader.course import Question
from grader.course.stubs import BEGIN, END, TEXT_STUB
from grader.intake.attachments import Attachments
from grader.intake.starter import NumberedCell
from grader.source.notebook import Cell
from grader.source.scan import mask

_HEADING = re.compile(r"^ {0,3}(?:#{1,6}|\*\*(?=[^*\n]*\*\*[ \t]*$))([^\n]*)", re.MULTILINE)
_DECORATION = re.compile(r"^[ *`]*(?:question|q)? ?\d*[.:)] |[(:].*|[\W_]")
_SECTION = re.compile(r"^##?[ \t]+[^\n]*", re.MULTILINE)
_SOUNDS_LIKE_AN_ANSWER = re.compile(r"proof|answer|solution|question", re.IGNORECASE)
_PARAGRAPH_END = re.compile(r"(\n[ \t]*\n)")
_NEWLINE = re.compile("\n")
_WORD = re.compile(r"\w+")
_FILLER = re.compile(rf"[*_]{{0,2}}{TEXT_STUB}[*_]{{0,2}}|{BEGIN}|{END}")
_TEXT_MAGIC = re.compile(r"\s*%%(?:markdown|latex|html)\b[^\n]*")
# How to know the release's own cells in a notebook that has lost its metadata.
_GENERATED = re.compile(r"#+ (?:Your code|Exercise: `)|````text")
_LESSON_PICTURE = re.compile(r"attachment:\d+-")
_HAND_IN, _HOW_TO_HAND_IN = "## Hand in", re.compile(r"grade submit|In Colab, choose")


class Loose(NamedTuple):
    """Something written that may answer a question which it is not under."""

    label: str
    text: str
    questions: Collection[str]
    if_unanswered: bool = False
    """Only unanswered questions get it, as when it is part of one answer already."""


@dataclass
class Writing:
    """What is written in one file."""

    answers: dict[str, str] = field(default_factory=dict)
    loose: list[Loose] = field(default_factory=list)


def _key(heading: str) -> str:
    return _DECORATION.sub("", heading[:200].casefold())


class Questions:
    """A set's written questions, with the prompts that the starter file gives them."""

    def __init__(self, names: Iterable[str], starter: str, code: Collection[str] = ()) -> None:
        """`code` names the questions whose answer is code or a plot."""
        self._names, self._code = {_key(name): name for name in names}, code
        self.names = list(self._names.values())
        self._starter_lines = set(starter.split("\n"))
        self._preamble = _PARAGRAPH_END.split(self._above_questions(starter))[::2]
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

    def loose_in_markdown(self, text: str) -> list[Loose]:
        """What lies above the questions, or under a heading that was once a question's."""
        sections = self.sections(text)
        if not sections and len(self._names) == 1:
            return []
        own = (
            it
            for it in _PARAGRAPH_END.split(_FILLER.sub("", self._above_questions(text)))[::2]
            if not any(_after(given, it) == "" for given in self._preamble)
        )
        above = "\n\n".join(own).strip()
        loose = [Loose("the top", above, self.names)] if _has_words(above) else []
        headless = [name for name in self.names if name not in sections]
        for name, section in sections.items() if headless else ():
            if found := _SECTION.search(answer := self._answer(name, section)):
                loose.append(Loose("a later section", answer[found.start() :], headless, True))
        return loose

    def _above_questions(self, text: str) -> str:
        starts = (it.start() for it in _HEADING.finditer(text) if _key(it[1]) in self._names)
        return text[: next(starts, None)]

    def from_cells(self, cells: list[Cell], lesson: set[str], attachments: Attachments) -> Writing:
        """An answer runs from its question to the next of the release's own text cells."""
        intact = any(cell.tags.get("locked") for cell in cells)
        headings = [self._question_of(cell) for cell in cells]
        starts = self._starts(cells, headings)
        first, last = min(starts, default=0), starts[max(starts)] if starts else None
        parts: dict[str, list[str]] = {name: [] for name in self.names}
        writing, current, seen = Writing(), None, set[str | None]([None])
        begun: dict[str, bool] = {}  # For each question with a cell under it: is any filled in?
        for index, cell in enumerate(cells):
            released, text = cell.grade_id not in seen, ""
            seen |= {cell.grade_id}
            if cell.grade_id in parts:
                current = str(cell.grade_id)
                is_code = cell.kind == "code" and current in self._code
                begun[current] = not _is_blank(cell.source)
                show = attachments.code if is_code and begun[current] else attachments.cell
                parts[current].append(show(cell))
                continue
            if index in starts or (headings[index] and not released and (intact or index > first)):
                current = headings[index]
                if current and (current in self._prompts or index not in starts):
                    parts[current].append(attachments.cell(cell).lstrip().partition("\n")[2])
                continue
            if cell.kind == "code":
                text = _in_code(cell, current in self._code, attachments) if current else ""
                text = "" if released else text
            elif cell.source.startswith(_HAND_IN) and (released or not intact):
                text = _typed_into(cell) if intact else _without_instructions(cell.source)
            elif released and intact:
                current, text = None, _typed_into(cell)
            elif not intact and self._is_released(cell.source, lesson):
                current = None
            elif intact or index >= first or _SOUNDS_LIKE_AN_ANSWER.search(_title(cell.source)):
                text = attachments.cell(cell)
            label = f"cell {index + 1}"
            if text.strip() and current:
                if _SECTION.match(text.lstrip()) and current in begun:
                    # Under a heading of its own, it may be the whole answer to another question.
                    anywhere = current == last or not begun[current]
                    maybe = [it for it in self.names if anywhere or _alike(it, _title(text))]
                    writing.loose.append(Loose(label, text, maybe, True))
                begun[current] = begun.get(current) or not _is_blank(text)
                parts[current].append(text)
            elif _has_words(text):
                writing.loose.append(Loose(label, text, self.names))
        answers = {name: self._answer(name, "\n\n".join(texts)) for name, texts in parts.items()}
        writing.answers = {name: answer for name, answer in answers.items() if answer}
        return writing

    def _question_of(self, cell: Cell) -> str | None:
        heading = _HEADING.match(cell.source.lstrip()) if cell.kind != "code" else None
        return self._names.get(_key(heading[1])) if heading else None

    def _starts(self, cells: list[Cell], headings: list[str | None]) -> dict[int, str]:
        """The cell that asks each question. The lesson may have a section of the same name."""
        best: dict[str, tuple[bool, bool, int]] = {}
        for index, (cell, name) in enumerate(zip(cells, headings, strict=True)):
            if name and not str(cell.grade_id).startswith("lesson") and cell.grade_id != name:
                exact = f"## {name}\n", f"## {name} ("  # A release adds the points in brackets.
                rank = bool(cell.grade_id), f"{cell.source}\n".startswith(exact), index
                best[name] = max(rank, best.get(name, rank))
        return {index: name for name, (_, _, index) in best.items()}

    def _is_released(self, text: str, lesson: set[str]) -> bool:
        lines = [line for line in text.split("\n") if line.strip()]
        own = [it for it in lines if it not in lesson and it not in self._starter_lines]
        # Only a picture's link changes on the way from the lesson. A lone formula may be a quote.
        from_lesson = len(own) < len(lines) and all(map(_LESSON_PICTURE.search, own))
        return (from_lesson and not text.startswith("$")) or bool(_GENERATED.match(text))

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


def from_own_notebook(
    cells: list[NumberedCell], questions: list[Question], attachments: Attachments
) -> Writing:
    """The answers in one of the author's notebooks, to the questions that it holds."""
    by_cell = {question.cell or question.name: question for question in questions}
    places = {
        index: by_cell[it.released.grade_id]
        for index, it in enumerate(cells)
        if it.released and it.released.grade_id in by_cell
    }
    parts: dict[str, list[str]] = {question.name: [] for question in questions}
    known = [index for index, it in enumerate(cells) if it.released]
    writing, current, is_task = Writing(), None, False
    for index, (number, cell, released, deleted) in enumerate(cells):
        if released and (index in places or not is_task or released.tags.get("locked")):
            current = places.get(index)
            is_task = bool(current and released.tags.get("task"))
        if deleted or (released and cell.source.split() == released.source.split()):
            continue
        if released and not (current and (released.tags.get("solution") or is_task)):
            continue
        # An answer cell that was deleted, or has lost its id, belongs just below what replaced it.
        below = known[min(bisect_left(known, index), len(known) - 1)] if known else index
        owner = places.get(below) if cells[below].deleted and below in places else current
        if cell.kind != "code":
            text = attachments.cell(cell)
        else:
            wanted = owner and (released or is_task or owner.kind != "text")
            text = _in_code(cell, bool(wanted), attachments) if owner else ""
        text = _FILLER.sub("", text).strip()
        if text and owner:
            parts[owner.name].append(text)
        elif _has_words(text):
            before = [it.name for at, it in places.items() if at < index][-1:]
            after = [it.name for at, it in places.items() if at > index][:1]
            writing.loose.append(Loose(f"cell {number}", text, before + after))
    writing.answers = {name: "\n\n".join(texts) for name, texts in parts.items() if texts}
    return writing


def _in_code(cell: Cell, wanted: bool, attachments: Attachments) -> str:
    """A code cell under a question, if it is `wanted` or is writing: text, comments, a picture."""
    if magic := _TEXT_MAGIC.match(cell.source):
        return cell.source[magic.end() :]
    if not cell.source.strip():
        return ""
    only_words = not mask(cell.source).replace('""', "").strip("r \n")
    code = attachments.code(cell)
    return code if wanted or only_words or "](attachment:" in code else ""


def _typed_into(cell: Cell) -> str:
    """What a student added to a locked cell, by its nbgrader checksum. In doubt, all of it."""
    tags, source = cell.tags, cell.source
    if "checksum" not in tags or not tags.get("locked"):
        return ""
    rest = f"{cell.kind}FalseFalseTrue{cell.grade_id}"
    line_ends = (found.start() for found in _NEWLINE.finditer(source, 0, 20_000))
    for end in chain([len(source)], islice(line_ends, 200)):
        digest = hashlib.md5(f"{source[:end]}{rest}".encode(), usedforsecurity=False)
        if digest.hexdigest() == tags["checksum"]:
            return source[end:].strip()
    return source


def _without_instructions(text: str) -> str:
    paragraphs = _PARAGRAPH_END.split(text.partition("\n")[2])[::2]
    return "\n\n".join(it for it in paragraphs if not _HOW_TO_HAND_IN.search(it))


def _is_blank(text: str) -> bool:
    return not _FILLER.sub("", text).strip()


def _title(text: str) -> str:
    return text.lstrip()[:200].partition("\n")[0]


def _has_words(text: str) -> bool:
    """Whether it is more than a heading."""
    return bool(_SECTION.sub("", text, count=1).strip())


def _alike(name: str, title: str) -> bool:
    """Whether a title shares a word, or the stem of one, with a question's name."""
    return any(word[:5] in title.casefold() for word in re.findall("[a-z]{4,}", name.casefold()))
