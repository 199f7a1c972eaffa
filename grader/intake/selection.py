"""Pick out of a student's files the code and the written answers for one problem set."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.candidates import Progress, Survey, decode, from_course, progress_of, survey
from grader.intake.choice import Choice, choose, code_remarks, find_problem
from grader.intake.entries import Unreadable
from grader.intake.files import MAX_NOTES, Files, read_files
from grader.intake.names import is_named, listed, name_rank, parse_name, shown
from grader.intake.written import Questions
from grader.source.scan import clean, definitions, mask
from grader.submission import Submission

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pytest", "sitecustomize", "usercustomize"}


class Intake:
    """Makes a submission to one set out of the files that were handed in."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._set = problem_set
        self._others = [it for it in course.sets.values() if it.name != problem_set.name]
        self._starter: dict[str, frozenset[str]] = {}
        self._homes: dict[str, str] = {}
        for module in problem_set.modules:
            for found in definitions(mask(_starter_text(course, module))):
                self._homes[found.name] = module
                # A release that lost its pristine copies offers the work, which is no baseline.
                if not course.student_copy or progress_of(found, {}) != Progress.ANSWERED:
                    self._starter[found.name] = frozenset(found.body)
        prompts = _starter_text(course, problem_set.written_file) if problem_set.written else ""
        self._questions = Questions(problem_set.written, prompts)

    def read(self, path: Path) -> Submission:
        return self.select(read_files(path))

    def select(self, files: Files) -> Submission:
        found = survey(files.contents, self._set, self._others, self._starter)
        choice = choose(found.candidates, self._set, self._homes)
        written, remarks = self._written(files.contents, found, choice)
        if problem := find_problem(files, found, choice, self._set):
            notes = tuple(remarks[:MAX_NOTES])
            return Submission({}, {}, written, notes, (problem, *notes), problem)
        remarks = [*code_remarks(found, choice, self._set), *remarks][:MAX_NOTES]
        copies = {
            it.path for it in found.candidates if it in choice.files or not choice.imports(it)
        }
        rest = {path: data for path, data in files.contents.items() if path not in copies}
        helpers, helper_notes = find_helpers(rest, choice.files[0].folder, self._set)
        # With no work in sight, what was left out may be the work.
        left_out = () if choice.touched else files.notes
        return Submission(
            sources={module: it.text for module, it in choice.by_module.items()} | helpers,
            origins={module: it.path for module, it in choice.by_module.items()},
            written=written,
            notes=(*left_out, *remarks, *helper_notes[:MAX_NOTES]),
            attention=(*remarks, *files.notes),
        )

    def _written(
        self, contents: dict[str, bytes], found: Survey, choice: Choice
    ) -> tuple[dict[str, str], list[str]]:
        """The answers, and remarks on them. The graded notebook comes before any other file."""
        if not self._set.written:
            return {}, []
        by_file, remarks = {}, []
        for path in self._written_files(contents):
            # A stray byte should not hide a whole proof from the marker.
            text = clean(contents[path].decode("utf-8-sig", errors="replace"))
            by_file[path] = self._questions.from_markdown(text)
            if "\ufffd" in text:
                remarks.append(f"{shown(path)} has bytes that are not UTF-8. Save it as UTF-8.")
            elif text.strip() and not by_file[path] and not self._questions.sections(text):
                headings = listed([f"## {name}" for name in self._set.written])
                remarks.append(f"{shown(path)} has no question's heading. Put back {headings}.")
        for candidate in found.candidates:
            by_file[candidate.path] = self._questions.from_cells(candidate.cells or [])
        answers: dict[str, str] = {}
        origins: dict[str, str] = {}
        for path in dict.fromkeys([*choice.paths, *by_file]):
            for name, answer in by_file[path].items():
                origin = origins.setdefault(name, path)
                if answers.setdefault(name, answer) != answer:
                    both = f"{shown(origin)} and {shown(path)}"
                    remarks.append(f"`{name}` is answered in both {both}. The first is marked.")
        documents = [path for path in contents if path.lower().endswith((".pdf", ".docx"))]
        if documents and len(answers) < len(self._set.written):
            remarks.append(
                f"Written answers are not read from {listed(documents)}. "
                f"They belong in {shown(self._set.written_file)} or the notebook."
            )
        return answers, remarks

    def _written_files(self, contents: dict[str, bytes]) -> list[str]:
        """Best first. They go by name alone, as a lesson may have a question's heading too."""
        paths = [
            path
            for path in contents
            if (name := parse_name(path)).kind == "md"
            and any(word in name.stem.lower() for word in ("written", "answer"))
            and not any(is_named(path, other.written_file) for other in self._others)
        ]
        return sorted(paths, key=lambda it: name_rank(it, self._set.written_file), reverse=True)


def _starter_text(course: Course, name: str) -> str:
    path = course.exercises_dir / name
    if not course.student_copy:
        return course.read(path)
    # The student may have renamed or damaged either, which is for `select` to report.
    for copy in (course.root / ".release" / "starter" / name, path):
        with suppress(OSError, Unreadable):
            return decode(copy.read_bytes())
    return ""


def find_helpers(
    contents: dict[str, bytes], folder: str, problem_set: ProblemSet
) -> tuple[dict[str, str], list[str]]:
    """The sources under `folder` by the path they are imported from, and notes for the student."""
    libraries = _LIBRARIES | {_top(name) for name in problem_set.preload}
    taken = {"grader", *map(_top, problem_set.modules + problem_set.given)}
    sources, notes = {}, {}
    for target, path in dict(importable(contents, folder)).items():
        top = _top(target)
        if top in taken or from_course(target, problem_set):
            continue
        if top in libraries:
            notes[top] = f"Left out {shown(path)}: it would hide the library `{top}`. Rename it."
            continue
        try:
            sources[target] = decode(contents[path])
        except Unreadable as cause:
            notes[top] = f"Left out {shown(path)}: {cause}"
    return sources, list(notes.values())


def _top(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def importable(contents: dict[str, bytes], folder: str) -> Iterator[tuple[str, str]]:
    """Import paths with their files. `utils-1.py` serves as `utils.py`; a later copy comes last."""
    names = {path: parse_name(path) for path in contents if path.startswith(folder)}
    for path, name in sorted(names.items(), key=lambda item: item[1].copy):
        *packages, file = path[len(folder) :].split("/")
        stem = file[:-3] if file[:-3].isidentifier() else name.stem
        if name.kind == "py" and all(part.isidentifier() for part in (*packages, stem)):
            yield "/".join((*packages, f"{stem}.py")), path
