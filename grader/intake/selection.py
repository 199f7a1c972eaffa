"""Pick out of a student's files the code and the written answers for one problem set."""

from contextlib import suppress
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.choice import Choice, choose
from grader.intake.entries import Unreadable
from grader.intake.files import MAX_NOTES, Files, read_files
from grader.intake.helpers import find_helpers
from grader.intake.names import is_named, listed, name_rank, parse_name, shown
from grader.intake.python_text import Progress, clean, decode, definitions, mask
from grader.intake.remarks import code_remarks, find_problem
from grader.intake.survey import Survey, survey
from grader.intake.written import Questions
from grader.submission import Submission


class Intake:
    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._set = problem_set
        self._others = [it for it in course.sets.values() if it.name != problem_set.name]
        self._starter: dict[str, frozenset[str]] = {}
        self._homes: dict[str, str] = {}
        for module in problem_set.modules:
            for found in definitions(mask(_starter_text(course, module))):
                self._homes[found.name] = module
                # A release that lost its pristine copies offers the work, which is no baseline.
                if not course.student_copy or found.progress({}) != Progress.ANSWERED:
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
