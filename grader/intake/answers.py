"""Gather all that a student wrote, from every file, under the questions that it may answer."""

import posixpath
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from grader.intake.attachments import Attachments
from grader.intake.cells import aligned
from grader.intake.files import Files
from grader.intake.names import (
    DOCUMENTS,
    PICTURES,
    TEXTS,
    is_named,
    listed,
    name_rank,
    parse_name,
    shown,
)
from grader.intake.starter import Starter
from grader.intake.written import Loose, Questions, Writing, from_own_notebook
from grader.source.notebook import Cell
from grader.source.scan import clean

MAX_DOCUMENTS = 50
_TARGET = re.compile(r"attachment:[0-9a-f]{12}/[\w.-]*")
_MADE_BY_A_TOOL = {"timestamp.txt", "requirements.txt", "readme.md", "license.txt", "license.md"}
_NAMED_AS_ANSWER = re.compile("written|answer")


class WrittenAnswers(NamedTuple):
    """What the marker sees, and how it was put together."""

    answers: dict[str, str] = {}
    attachments: dict[str, bytes] = {}
    remarks: list[str] = []
    paths: set[str] = set()
    """The handed-in files that it came from."""


class AnswerReader:
    """Reads the written answers to one set."""

    def __init__(self, starter: Starter) -> None:
        self._starter, self._set = starter, starter.set
        in_file = [it for it in self._set.written.values() if not it.file]
        prompts = starter.text(self._set.written_file) if in_file else ""
        code = [it.name for it in in_file if it.kind != "text"]
        self._questions = Questions([it.name for it in in_file], prompts, code)

    def read(
        self,
        files: Files,
        notebooks: dict[str, list[Cell]],
        graded: dict[str, str],
        code: str,
        root: str,
    ) -> WrittenAnswers:
        """`graded` has the file that is graded under each name, and `code` names data files."""
        if not self._set.written:
            return WrittenAnswers()
        sheet, by_file = _Sheet(Attachments(files.contents)), dict[str, Writing]()
        for path in self._answer_files(files.contents) if self._questions.names else ():
            by_file[path] = self._from_file(path, files.contents[path], sheet.remarks)
        for path, cells in notebooks.items():
            names = [name for name, it in graded.items() if it == path]
            by_file[path] = self._from_notebook(cells, names, sheet.attachments)
        for path in dict.fromkeys([*(it for it in graded.values() if it in by_file), *by_file]):
            # A notebook of the student's own making has no question to write under.
            released = path not in notebooks or any(it.grade_id for it in notebooks[path])
            sheet.add_writing(path, by_file[path], tell=released)
        unread = (it for it in files.contents if it not in by_file and it not in graded.values())
        documents = [it for it in unread if self._is_document(it, files, root, code)]
        sheet.add_documents(documents, files.notes, self._set.written)
        return sheet.finished()

    def _answer_files(self, contents: dict[str, bytes]) -> list[str]:
        """Best first. They go by name alone, as a lesson may have a question's heading too."""
        paths = [
            path
            for path in contents
            if (name := parse_name(path)).kind == "md"
            and _NAMED_AS_ANSWER.search(name.stem.lower())
            and not self._is_another_sets(path)
        ]
        return sorted(paths, key=lambda it: name_rank(it, self._set.written_file), reverse=True)

    def _is_another_sets(self, path: str) -> bool:
        return any(is_named(path, other.written_file) for other in self._starter.others)

    def _from_file(self, path: str, data: bytes, remarks: list[str]) -> Writing:
        # A stray byte should not hide a whole proof from the marker.
        text, questions = clean(data.decode("utf-8-sig", errors="replace")), self._questions
        writing = Writing(questions.from_markdown(text), questions.loose_in_markdown(text))
        if "\ufffd" in text:
            remarks.append(f"{shown(path)} has bytes that are not UTF-8. Save it as UTF-8.")
        elif text.strip() and not writing.answers and not questions.sections(text):
            headings = listed([f"## {name}" for name in questions.names])
            remarks.append(f"{shown(path)} has no question's heading. Put back {headings}.")
        return writing

    def _from_notebook(self, cells: list[Cell], names: list[str], found: Attachments) -> Writing:
        starter, ids = self._starter, {cell.grade_id for cell in cells}
        if not starter.notebooks:
            return self._questions.from_cells(cells, starter.lesson_lines, found)
        for name, release in starter.notebooks.items():
            questions = [it for it in self._set.written.values() if it.file == name]
            if name in names or (not names and any(it.cell in ids for it in questions)):
                return from_own_notebook(aligned(cells, release), questions, found)
        own = (found.cell(it) for it in cells if it.kind != "code" and not names)
        text = "\n\n".join(own).strip()
        return Writing({}, [Loose("the text cells", text, self._set.written)] if text else [])

    def _is_document(self, path: str, files: Files, root: str, code: str) -> bool:
        """Whether a file may be an answer, and is neither the course's nor the code's data."""
        inside, name, starter = path.removeprefix(root), posixpath.basename(path), self._starter
        if not name.lower().endswith(TEXTS + PICTURES + DOCUMENTS):
            return False
        if name.lower() in _MADE_BY_A_TOOL or parse_name(path).kind == "py":
            return False
        if inside in starter.given or starter.is_released(inside, files.contents[path]):
            return False
        if name.endswith(".md") and name[:-3] in (
            self._set.name,
            *(it.name for it in starter.others),
        ):
            first = files.contents[path].decode(errors="replace").partition("\n")[0].strip()
            return bool(starter.lesson_lines) and first not in starter.lesson_lines
        top = inside.partition("/")[0]
        is_data = name in code or (
            top != inside and re.search(rf"['\"/]{re.escape(top)}['\"/]", code)
        )
        return not is_data and not self._is_another_sets(path)


class _Sheet:
    """The answers as the marker will see them, while they are put together."""

    def __init__(self, attachments: Attachments) -> None:
        self.attachments, self.remarks = attachments, list[str]()
        self._answers: dict[str, str] = {}
        self._origins: dict[str, str] = {}
        self._loose: dict[str, Loose] = {}
        self._untold: set[str] = set()
        self._paths: set[str] = set()

    def add_writing(self, path: str, writing: Writing, tell: bool) -> None:
        """The first answer to a question is its answer. One that differs is shown below it."""
        for name, text in writing.answers.items():
            text = self.attachments.with_files(text, path)
            if self._origins.setdefault(name, path) == path:
                self._answers[name] = text
            elif " ".join(text.split()) in " ".join(self._answers[name].split()):
                continue
            else:
                self._append(name, f"Another answer, in {shown(path)}", text)
                both = f"{shown(self._origins[name])} and {shown(path)}"
                self.remarks.append(f"`{name}` is answered in both {both}. The marker sees both.")
            self._paths.add(path)
        for loose in writing.loose:
            text = self.attachments.with_files(loose.text, path)
            self._keep(path, loose._replace(label=f"{loose.label} of {shown(path)}", text=text))
            self._untold.update(() if tell else [text])

    def add_documents(self, paths: list[str], notes: Iterable[str], names: Collection[str]) -> None:
        # Markdown goes first, so that a picture which it shows is not shown again by itself.
        paths = sorted(paths, key=lambda it: not it.endswith(".md"))
        for path in paths[:MAX_DOCUMENTS]:
            if path not in self.attachments.linked and (text := self.attachments.document(path)):
                self._keep(path, Loose(shown(path), text, names))
        if more := [it for it in paths[MAX_DOCUMENTS:] if it not in self.attachments.linked]:
            notes = [*notes, f"Left out {listed(more)}: only {MAX_DOCUMENTS} documents are shown."]
        for note in notes:
            if any(f"{ending}`" in note.lower() for ending in DOCUMENTS + PICTURES + TEXTS):
                self._loose[note] = Loose("a file that is left out", note, names)

    def _keep(self, path: str, loose: Loose) -> None:
        if self._loose.setdefault(loose.text, loose) is loose:
            self._paths.add(path)

    def _append(self, name: str, title: str, text: str) -> None:
        above = f"{self._answers[name]}\n\n---\n\n" if name in self._answers else ""
        self._answers[name] = f"{above}**{title}:**\n\n{text}"

    def finished(self) -> WrittenAnswers:
        """Each loose piece goes under the questions that it might answer."""
        added: dict[str, list[str]] = {}
        instead: dict[str, str] = {}
        for label, text, questions, shown_elsewhere in self._loose.values():
            for name in questions:
                if name not in self._origins or not shown_elsewhere:
                    added.setdefault(name, []).append(f"*From {label}:*\n\n{text}")
                if name not in self._origins and text not in self._untold:
                    instead.setdefault(name, label)
        for name, pieces in added.items():
            self._append(name, "This may belong to the answer", "\n\n".join(pieces))
        if instead:
            names, label = listed(list(instead)), next(iter(instead.values()))
            self.remarks.append(f"Nothing is written under {names}. The marker sees {label} there.")
        if absent := list(dict.fromkeys(self.attachments.absent)):
            self.remarks.append(f"An answer links to {listed(absent)}, which was not handed in.")
        targets = set(_TARGET.findall(" ".join(self._answers.values())))
        kept = {target: it for target, it in self.attachments.found.items() if target in targets}
        paths = self._paths | self.attachments.linked.keys()
        return WrittenAnswers(self._answers, kept, self.remarks, paths)
