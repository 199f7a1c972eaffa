"""Pick out of a student's files the code and the written answers for one problem set."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.candidates import RULE, Candidate, load_candidate, name_rank, work_done
from grader.intake.entries import MB, Unreadable
from grader.intake.files import ALLOWANCES, MAX_NOTES, Files, read_files
from grader.intake.helpers import find_helpers, from_course
from grader.intake.names import is_named, listed, parse_name, shown
from grader.intake.python_text import (
    Progress,
    clean,
    conflict_line,
    decode,
    definitions,
    imported,
    mask,
)
from grader.intake.written import Questions
from grader.submission import CELL_PATTERN, Submission


@dataclass
class _Survey:
    """What a submission's modules and notebooks turned out to be."""

    candidates: list[Candidate] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each file that looks like the work and cannot be read."""
    misplaced: list[str] = field(default_factory=list)
    """The set that each file of another set belongs to."""


class Intake:
    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._set = problem_set
        self._other_sets = [it for it in course.sets.values() if it.name != problem_set.name]
        self._starter: dict[str, frozenset[str]] = {}
        self._homes: dict[str, str] = {}
        for module in problem_set.modules:
            for found in definitions(mask(_starter_text(course, module))):
                self._homes[found.name] = module
                # In a release the starter file is the one being worked in, and so no baseline.
                if not course.student_copy:
                    self._starter[found.name] = frozenset(found.body)
        prompts = _starter_text(course, problem_set.written_file) if problem_set.written else ""
        self._questions = Questions(problem_set.written, prompts)

    def read(self, path: Path) -> Submission:
        return self.select(read_files(path))

    def select(self, files: Files) -> Submission:
        survey = self._survey(files.contents)
        chosen = self._choose(survey.candidates)
        written, written_remarks = self._written(files.contents, survey.candidates, chosen)
        problem = files.refusal or self._problem(files, survey, chosen)
        if problem:
            attention = (problem, *files.notes, *written_remarks)
            return Submission({}, {}, written, (*files.notes, *written_remarks), attention, problem)
        remarks = [*survey.unreadable, *self._remarks(survey.candidates, chosen), *written_remarks]
        helpers, helper_notes = self._helpers(files.contents, survey.candidates, chosen)
        # With no work in sight, what was left out may be the work.
        left_out = () if any(it.touched for it in chosen.values()) else files.notes
        return Submission(
            sources=helpers | {module: it.text for module, it in chosen.items()},
            origins={module: it.path for module, it in chosen.items()},
            written=written,
            notes=(*left_out, *remarks, *helper_notes)[:MAX_NOTES],
            attention=(*remarks[:MAX_NOTES], *files.notes),
        )

    def _survey(self, contents: dict[str, bytes]) -> _Survey:
        survey = _Survey()
        paths = [
            path
            for path, data in contents.items()
            if (parse_name(path).kind in ("py", "ipynb") or self._is_module_as_text(path, data))
            and not from_course(path, self._set)
        ]
        if any(_named_for(path, self._set) for path in paths):
            paths = [path for path in paths if not self._named_for_another(path)]
        for path in paths:
            data, named = contents[path], _named_for(path, self._set)
            try:
                candidate = load_candidate(path, data, self._set, self._starter)
            except Unreadable as cause:
                mentioned = any(f"def {name}".encode() in data for name in self._set.exercises)
                if named or mentioned or len(paths) == 1:
                    survey.unreadable.append(f"{shown(path)} cannot be read: {cause}")
                continue
            if owner := self._other_owner(candidate):
                survey.misplaced.append(f"{shown(path)} is work for {owner.name}")
            elif named or candidate.progress or candidate.stranded:
                survey.candidates.append(candidate)
        survey.candidates = self._without_imported(survey.candidates)
        return survey

    def _is_module_as_text(self, path: str, data: bytes) -> bool:
        """Some mail and course sites take `.txt` and no `.py`."""
        small = len(data) <= ALLOWANCES["py"].each_mb * MB
        return small and path.endswith(".txt") and _named_for(f"{path[:-4]}.py", self._set)

    def _named_for_another(self, path: str) -> bool:
        others = any(_named_for(path, other) for other in self._other_sets)
        return others and not _named_for(path, self._set)

    def _other_owner(self, candidate: Candidate) -> ProblemSet | None:
        """The other set, if any, that the file is more like. Sets may share a function's name."""

        def likeness(problem_set: ProblemSet) -> tuple[float, bool]:
            share = len(candidate.defined & set(problem_set.exercises)) / len(problem_set.exercises)
            return share, _named_for(candidate.path, problem_set)

        ours = self._set.exercises
        if any(
            name in ours and not any(name in other.exercises for other in self._other_sets)
            for name in candidate.defined
        ) and _named_for(candidate.path, self._set):
            return None
        owner = max([self._set, *self._other_sets], key=likeness)
        return None if owner is self._set else owner

    def _without_imported(self, candidates: list[Candidate]) -> list[Candidate]:
        """A file that the properly named one imports is no rival: its answers count for that."""
        extras = {
            it.path: it
            for it in candidates
            if not it.is_notebook and not _named_for(it.path, self._set)
        }
        if not extras:
            return candidates
        kept, used = [], set[str]()
        for candidate in candidates:
            if _named_for(candidate.path, self._set):
                paths = {f"{_folder(candidate)}{name}.py" for name in imported(candidate.masked)}
                for path in sorted(paths & extras.keys()):
                    progress = extras[path].progress | candidate.progress
                    candidate = replace(candidate, progress=progress)
                    used.add(path)
            kept.append(candidate)
        return [candidate for candidate in kept if candidate.path not in used]

    def _share(self, candidate: Candidate, module: str) -> list[Progress]:
        """The candidate's progress on the exercises that belong in `module`."""
        return [
            progress
            for name, progress in candidate.progress.items()
            if self._homes.get(name, module) == module
        ]

    def _choose(self, candidates: list[Candidate]) -> dict[str, Candidate]:
        """The best file for each module, or else the best notebook, under the first."""
        modules: dict[str, Candidate] = {}
        for module in self._set.modules:
            ranks = {
                (work_done(share), name_rank(it.path, module)): it
                for it in reversed(candidates)
                if not it.is_notebook
                and ((share := self._share(it, module)) or is_named(it.path, module))
            }
            if ranks:
                modules[module] = ranks[max(ranks)]
        options = [modules] if modules else []
        notebooks = [it for it in candidates if it.is_notebook]
        notebooks.sort(key=lambda it: name_rank(it.path, self._set.notebook_file), reverse=True)
        options += [{self._set.modules[0]: notebook} for notebook in notebooks]
        return max(options, key=self._option_rank, default={})

    def _option_rank(self, option: dict[str, Candidate]) -> tuple[tuple[int, int], bool, bool]:
        progress = _progress(option)
        named = all(_named_for(it.path, self._set) for it in option.values())
        return work_done(list(progress.values())), bool(progress), named

    def _problem(self, files: Files, survey: _Survey, chosen: dict[str, Candidate]) -> str | None:
        if any(it.touched for it in chosen.values()):
            return None
        if survey.unreadable:
            return " ".join(survey.unreadable[:3])
        if any(it.text.strip() or it.stranded for it in chosen.values()):
            return None
        expected = " and ".join(map(shown, self._set.modules))
        mend = f"Hand in {expected} or {shown(self._set.notebook_file)}, as it is or in a .zip."
        if chosen:
            return f"{listed([it.path for it in chosen.values()])} holds no code. Save it. {mend}"
        if survey.misplaced:
            return f"Wrong problem set: {survey.misplaced[0]}, not {self._set.name}. {mend}"
        if not files.contents:
            return f"The submission is empty. {mend}"
        return f"No code for {self._set.name} is in {listed(list(files.contents))}. {mend}"

    def _remarks(self, candidates: list[Candidate], chosen: dict[str, Candidate]) -> list[str]:
        """What both the student and staff should know about the choice and the chosen."""
        graded = {it.path: it for it in chosen.values()}
        progress = _progress(chosen)
        remarks = [remark for it in graded.values() for remark in _conflict(it)]
        if not progress:
            remarks.append(f"{listed(list(graded))} defines none of {self._set.name}'s exercises.")
        if not any(it.is_notebook for it in graded.values()):
            missing = [module for module in self._set.modules if module not in chosen]
            remarks += [f"{shown(module)} was not handed in." for module in missing]
        rivals = [it for it in candidates if _is_rival(it, list(graded.values()))]
        if rivals:
            remarks.append(
                f"Graded {listed(list(graded))}, not {listed([it.path for it in rivals])}, "
                f"by the rule: {RULE}. Keep all the work in one copy."
            )
        for candidate in candidates:
            lost = [name for name, it in candidate.progress.items() if it > progress.get(name, 0)]
            if lost:
                remarks.append(
                    f"The work on {listed(lost)} in {shown(candidate.path)} was not graded. "
                    f"Copy it into {listed(list(graded))}."
                )
            remarks += [
                f"The answer to `{name}` is in cell {cell} of {shown(candidate.path)}, which is "
                "not a Python code cell, so it was not graded. Make it a code cell."
                for name, cell in candidate.stranded.items()
                if progress.get(name) != Progress.ANSWERED
            ]
        return remarks

    def _helpers(
        self, contents: dict[str, bytes], candidates: list[Candidate], chosen: dict[str, Candidate]
    ) -> tuple[dict[str, str], list[str]]:
        first = next(iter(chosen.values()))
        copies = {candidate.path for candidate in candidates}
        others = {path: data for path, data in contents.items() if path not in copies}
        return find_helpers(others, _folder(first), self._set) if others else ({}, [])

    def _written(
        self, contents: dict[str, bytes], candidates: list[Candidate], chosen: dict[str, Candidate]
    ) -> tuple[dict[str, str], list[str]]:
        if not self._set.written:
            return {}, []
        proper = self._set.written_file
        found, remarks = {}, []
        paths = [path for path in contents if self._is_written_file(path)]
        for path in sorted(paths, key=lambda it: name_rank(it, proper), reverse=True):
            try:
                text = clean(contents[path].decode("utf-8-sig"))
            except UnicodeDecodeError:
                remarks.append(f"{shown(path)} cannot be read: it is not UTF-8. Save it as UTF-8.")
                continue
            found[path] = self._questions.from_markdown(text)
            if text.strip() and not found[path] and not self._questions.sections(text):
                headings = listed([f"## {name}" for name in self._set.written])
                remarks.append(f"{shown(path)} has no question's heading. Put back {headings}.")
        found |= {it.path: self._questions.from_cells(it.cells) for it in candidates if it.cells}
        graded = [it.path for it in chosen.values()]
        answers: dict[str, str] = {}
        origins: dict[str, str] = {}
        for path in sorted(found, key=lambda it: it not in graded):
            for name, answer in found[path].items():
                origin = origins.setdefault(name, path)
                if answers.setdefault(name, answer) != answer:
                    remarks.append(
                        f"`{name}` is answered in both {shown(origin)} and {shown(path)}. "
                        "The first is marked."
                    )
        return answers, remarks[:MAX_NOTES]

    def _is_written_file(self, path: str) -> bool:
        name = parse_name(path)
        if name.kind != "md" or any(is_named(path, it.written_file) for it in self._other_sets):
            return False
        return "written" in name.stem.lower() or "answer" in name.stem.lower()


def _starter_text(course: Course, name: str) -> str:
    path = course.exercises_dir / name
    if not course.student_copy:
        return course.read(path)
    # The student may have renamed or damaged it: `select` says so.
    with suppress(OSError, Unreadable):
        return decode(path.read_bytes())
    return ""


def _named_for(path: str, problem_set: ProblemSet) -> bool:
    return any(is_named(path, name) for name in (*problem_set.modules, problem_set.notebook_file))


def _folder(candidate: Candidate) -> str:
    return candidate.path[: candidate.path.rfind("/") + 1]


def _progress(chosen: dict[str, Candidate]) -> dict[str, Progress]:
    pairs = [pair for candidate in chosen.values() for pair in candidate.progress.items()]
    return dict(sorted(pairs, key=lambda pair: pair[1]))


def _is_rival(candidate: Candidate, graded: list[Candidate]) -> bool:
    """Neither a copy of what is graded, nor the release's other form lying unused."""
    if any(candidate.text == it.text for it in graded):
        return False
    return candidate.touched or any(
        it.touched and it.is_notebook == candidate.is_notebook for it in graded
    )


def _conflict(candidate: Candidate) -> list[str]:
    line = conflict_line(candidate.masked) or conflict_line(candidate.text)
    if line is None:
        return []
    where = f"line {line}"
    if candidate.is_notebook:
        where = "cell " + CELL_PATTERN.findall("\n".join(candidate.text.split("\n")[:line]))[-1]
    return [
        f"{shown(candidate.path)} has merge-conflict markers, the first at {where}. Code between "
        "them cannot run. Keep one side of each conflict, and delete the markers."
    ]
