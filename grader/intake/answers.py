"""Gather all that a student wrote, from every file, under the questions that it may answer."""

import posixpath
import re

from grader.intake.attachments import Attachments
from grader.intake.candidates import Survey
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
from grader.intake.starter import Starter, aligned
from grader.intake.written import Loose, Questions, Writing, from_own_notebook
from grader.source.notebook import Cell
from grader.source.scan import as_text, strings

MAX_DOCUMENTS = 50
_TARGET = re.compile(r"attachment:[0-9a-f]{12}/[\w.-]*")
_IN_TARGET = re.compile(r"(?<=attachment:[0-9a-f]{12}/)[\w.-]*?(?=(\.\w+)?(?![\w.-]))")
# The lines and labels in which a sheet names a file. The student's own words stay as typed.
_NAMES_A_FILE = re.compile(
    r"^\*From .*:\*$|^(?:\*\*Another answer, in |Left out `|The submission was not read: ).*"
    r"|^`[^`\n]{1,300}` cannot be read: |\[`[^`\n]{1,300}`\]\(attachment:",
    re.MULTILINE,
)
_QUOTED_NAME = re.compile(r"`[^`]*?(\.\w{1,5})?`")
_MADE_BY_A_TOOL = {"timestamp.txt", "requirements.txt", "readme.md", "license.txt", "license.md"}
_NAMED_AS_ANSWER = re.compile("written|answer")


class AnswerSheet:
    """One hand-in's answers as the marker will see them, and how they were put together."""

    def __init__(self, starter: Starter, questions: Questions, files: Files) -> None:
        self._starter, self._set, self._questions = starter, starter.set, questions
        self._files, self._attachments = files, Attachments(files.contents)
        self.answers: dict[str, str] = {}
        self.linked: dict[str, bytes] = {}
        """The pictures and documents in `answers`, by link target."""
        self.remarks: list[str] = []
        self.paths: set[str] = set()
        """The handed-in files that it came from."""
        self._origins: dict[str, str] = {}
        self._loose: dict[str, Loose] = {}
        self._untold: set[str] = set()

    def fill(self, found: Survey, graded: dict[str, str], code: str, root: str) -> None:
        """`graded` has the file that is graded under each name, and `code` names data files."""
        notebooks = found.notebooks
        by_file = {path: self._from_file(path) for path in self._answer_files()}
        for path, cells in notebooks.items():
            names = [name for name, it in graded.items() if it == path]
            by_file[path] = self._from_notebook(cells, names)
        for path in dict.fromkeys([*(it for it in graded.values() if it in by_file), *by_file]):
            # A notebook of the student's own making has no question to write under.
            released = path not in notebooks or any(it.grade_id for it in notebooks[path])
            self._add_writing(path, by_file[path], tell=released)
        read = {*by_file, *graded.values()}
        unread = (it for it in self._files.contents if it not in read)
        documents = [it for it in unread if self._is_document(it, root)]
        quoted = "\n".join(strings(code)) if documents else ""
        documents = [it for it in documents if not _is_data(it.removeprefix(root), quoted)]
        self._add_documents(documents, found)
        self._place_loose()
        if absent := list(dict.fromkeys(self._attachments.absent)):
            self.remarks.append(f"An answer links to {listed(absent)}, which was not handed in.")
        targets = set(_TARGET.findall(" ".join(self.answers.values())))
        self.linked = {it: data for it, data in self._attachments.found.items() if it in targets}
        self.paths |= self._attachments.linked.keys()

    def _answer_files(self) -> list[str]:
        """Best first. They go by name alone, as a lesson may have a question's heading too."""
        paths = [
            path
            for path in (self._files.contents if self._questions.names else ())
            if (name := parse_name(path)).kind == "md"
            and _NAMED_AS_ANSWER.search(name.stem.lower())
            and not self._is_another_sets(path)
        ]
        return sorted(paths, key=lambda it: name_rank(it, self._set.written_file), reverse=True)

    def _is_another_sets(self, path: str) -> bool:
        return any(is_named(path, other.written_file) for other in self._starter.others)

    def _from_file(self, path: str) -> Writing:
        # A stray byte should not hide a whole proof from the marker.
        text, questions = as_text(self._files.contents[path]), self._questions
        writing = Writing(questions.from_markdown(text), questions.loose_in_markdown(text))
        if "\ufffd" in text:
            self.remarks.append(f"{shown(path)} has bytes that are not UTF-8. Save it as UTF-8.")
        elif text.strip() and not writing.answers and not questions.sections(text):
            headings = listed([f"## {name}" for name in questions.names])
            self.remarks.append(f"{shown(path)} has no question's heading. Put back {headings}.")
        return writing

    def _from_notebook(self, cells: list[Cell], names: list[str]) -> Writing:
        starter, found, ids = self._starter, self._attachments, {cell.grade_id for cell in cells}
        if not starter.notebooks:
            return self._questions.from_cells(cells, starter.lesson_lines, found)
        for name, release in starter.notebooks.items():
            questions = [it for it in self._set.written.values() if it.file == name]
            if name in names or (not names and any(it.cell in ids for it in questions)):
                return from_own_notebook(aligned(cells, release), questions, found)
        own = (found.cell(it) for it in cells if it.kind != "code" and not names)
        text = "\n\n".join(own).strip()
        return Writing({}, [Loose("the text cells", text, self._set.written)] if text else [])

    def _is_document(self, path: str, root: str) -> bool:
        """Whether a file may be an answer, and is not the course's."""
        inside, name, starter = path.removeprefix(root), posixpath.basename(path), self._starter
        if not name.lower().endswith(TEXTS + PICTURES + DOCUMENTS):
            return False
        if name.lower() in _MADE_BY_A_TOOL or parse_name(path).kind == "py":
            return False
        if inside in starter.given or starter.is_released(inside, self._files.contents[path]):
            return False
        # With no lesson to compare it with, a page that is named after a set is taken for one.
        lessons = (f"{it.name}.md" for it in (self._set, *starter.others))
        if name in lessons and not starter.lesson_lines:
            return False
        return not self._is_another_sets(path)

    def _add_writing(self, path: str, writing: Writing, tell: bool) -> None:
        """The first answer to a question is its answer. One that differs is shown below it."""
        for name, text in writing.answers.items():
            text = self._attachments.with_files(text, path)
            if self._origins.setdefault(name, path) == path:
                self.answers[name] = text
            elif " ".join(text.split()) in " ".join(self.answers[name].split()):
                continue
            else:
                self._append(name, f"Another answer, in {shown(path)}", text)
                both = f"{shown(self._origins[name])} and {shown(path)}"
                self.remarks.append(f"`{name}` is answered in both {both}. The marker sees both.")
            self.paths.add(path)
        for loose in writing.loose:
            text = self._attachments.with_files(loose.text, path)
            self._keep(path, loose._replace(label=f"{loose.label} of {shown(path)}", text=text))
            self._untold.update(() if tell else [text])

    def _add_documents(self, paths: list[str], found: Survey) -> None:
        names, notes = self._set.written, list(self._files.left_out)
        # Markdown goes first, so that a picture which it shows is not shown again by itself.
        paths = sorted(paths, key=lambda it: not it.endswith(".md"))
        for path in paths[:MAX_DOCUMENTS]:
            if path not in self._attachments.linked and (text := self._attachments.document(path)):
                self._keep(path, Loose(shown(path), text, names))
        if more := [it for it in paths[MAX_DOCUMENTS:] if it not in self._attachments.linked]:
            notes.append(f"Left out {listed(more)}: only {MAX_DOCUMENTS} documents are shown.")
        for note in notes if self._set.modules else [*notes, *found.unreadable]:
            is_document = any(f"{it}`" in note.lower() for it in DOCUMENTS + PICTURES + TEXTS)
            # In a set without code, any file may hold the answers that are missing.
            if is_document or not self._set.modules:
                self._loose[note] = Loose("a file that is left out", note, names, not is_document)

    def _keep(self, path: str, loose: Loose) -> None:
        if self._loose.setdefault(loose.text, loose) is loose:
            self.paths.add(path)

    def _append(self, name: str, title: str, text: str) -> None:
        above = f"{self.answers[name]}\n\n---\n\n" if name in self.answers else ""
        self.answers[name] = f"{above}**{title}:**\n\n{text}"

    def _place_loose(self) -> None:
        """Each loose piece goes under the questions that it might answer."""
        added: dict[str, list[str]] = {}
        instead: dict[str, str] = {}
        for label, text, questions, if_unanswered in self._loose.values():
            for name in questions:
                if name not in self._origins or not if_unanswered:
                    added.setdefault(name, []).append(f"*From {label}:*\n\n{text}")
                if name not in self._origins and text not in self._untold:
                    instead.setdefault(name, label)
        for name, pieces in added.items():
            self._append(name, "This may belong to the answer", "\n\n".join(pieces))
        if instead:
            names, label = listed(list(instead)), next(iter(instead.values()))
            self.remarks.append(f"Nothing is written under {names}. The marker sees {label} there.")


def _is_data(path: str, quoted: str) -> bool:
    """Whether a string is the path of the file or of its folder. A mention in words is not."""
    name, top = re.escape(posixpath.basename(path)), re.escape(path.partition("/")[0])
    return bool(re.search(rf"""['"/\\}}]{name}['"]|['"/]{top}['"/]""", quoted))


def without_file_names(text: str) -> str:
    """Students name their files after themselves, and marking is blind."""
    text = _NAMES_A_FILE.sub(lambda found: _QUOTED_NAME.sub(r"`file\1`", found[0]), text)
    return _IN_TARGET.sub("file", text)
