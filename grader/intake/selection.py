"""Pick out of a student's files the code, folder and written answers for one problem set."""

import re
from dataclasses import replace
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.answers import AnswerReader
from grader.intake.candidates import Candidate, Survey, survey
from grader.intake.cells import aligned, cell_code
from grader.intake.choice import Choice, choose, choose_notebooks, code_remarks, find_problem
from grader.intake.files import MAX_NOTES, Files, Unreadable, read_files
from grader.intake.folder import with_own_files
from grader.intake.names import in_package, parse_name, shown
from grader.intake.starter import Starter
from grader.source.scan import CELL_HEADER, mask
from grader.submission import Submission


class Intake:
    """Makes a submission to one set out of the files that were handed in."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._set, self.starter = problem_set, Starter(course, problem_set)
        self._answers = AnswerReader(self.starter)

    def read(self, path: Path) -> Submission:
        return self.select(read_files(path))

    def select(self, files: Files) -> Submission:
        return self.examine(files)[0]

    def has_code(self, files: Files) -> bool:
        """Whether they hold code of this set that somebody has worked on."""
        return self._choose(survey(files.contents, self.starter))[0].touched

    def examine(self, files: Files) -> tuple[Submission, set[str]]:
        """The submission, and the files that are copies of the work and play no part in it."""
        found = survey(files.contents, self.starter)
        choice, places = self._choose(found)
        root = _root(choice)
        graded = dict(choice.by_module)
        for name, lender in choice.lent.items():
            inside = lender.path.removeprefix(root)
            clashes = not lender.path.startswith(root) or inside in self._set.modules
            file = f"other/{lender.path}" if clashes else inside
            graded[file], places[name] = lender, (file, 0)
        sources = {file: it.text for file, it in graded.items()}
        origins, code = {file: it.path for file, it in graded.items()}, "".join(sources.values())
        all_code = code + "".join(it.text for it in found.candidates)
        written = self._answers.read(files, found.notebooks, origins, all_code, root)
        copies = {it.path for it in found.candidates if not _is_named_in(code, it, choice)}
        unused = (copies | found.notebooks.keys()) - written.paths - {*origins.values()}
        work = Submission(written=written.answers, attachments=written.attachments)
        if not self._set.modules:
            blank = (
                [] if work.written else [f"Nothing is answered in {shown(self._set.written_file)}."]
            )
            notes = (*blank, *written.remarks[:MAX_NOTES], *files.notes)
            return replace(work, notes=notes, attention=notes), unused
        if problem := find_problem(files, found, choice, self.starter):
            notes = tuple(written.remarks[:MAX_NOTES])
            return replace(work, notes=notes, attention=(problem, *notes), problem=problem), unused
        absent = (
            f"{shown(it)} was not handed in." for it in self._set.notebooks if it not in graded
        )
        remarks = [*code_remarks(found, choice, self.starter), *absent, *written.remarks]
        beside = {
            path.removeprefix(root): data
            for path, data in files.contents.items()
            if path.startswith(root) and path not in copies and path not in origins.values()
        }
        made = {path: text for it in choice.files for path, text in it.written.items()}
        folder = with_own_files(sources, beside, made, self.starter)
        # With no work in sight, what was left out may be the work.
        left_out = () if choice.touched else files.notes
        work = replace(
            work,
            sources=folder.sources,
            files=folder.files,
            origins=origins,
            places=places,
            notes=(*left_out, *remarks[:MAX_NOTES], *folder.notes[:MAX_NOTES]),
            attention=(*remarks[:MAX_NOTES], *files.notes),
        )
        return work, unused - {root + path for path in folder.sources.keys() - graded.keys()}

    def _choose(self, found: Survey) -> tuple[Choice, dict[str, tuple[str, int]]]:
        """The files to grade, and the place of each exercise of the author's own notebooks."""
        choice, places = choose(found.candidates, self.starter), {}
        notebooks, ends = {}, dict[str, dict[object, int]]()
        for name, path in choose_notebooks(found.notebooks, self.starter).items():
            cells = aligned(found.notebooks[path], self.starter.notebooks[name])
            try:
                text, ends[name], made, _ = cell_code(cells, self.starter)
            except Unreadable as cause:
                found.unreadable.append(f"{shown(path)} cannot be read: {cause}")
                continue
            edited = (
                it.cell.source != it.released.source if it.released else it.cell.source
                for it in cells
            )
            text = text or f"{CELL_HEADER.format(1)}\n"
            notebooks[name] = Candidate(
                path, text, mask(text), touched=any(edited), is_notebook=True, written=made
            )
        for exercise in self._set.exercises.values() if self._set.notebooks else ():
            file = exercise.file or ("" if self.starter.modules else self._home(exercise.name))
            if file in self._set.notebooks:
                end = notebooks[file].text.count("\n") + 2 if file in notebooks else 1
                places[exercise.name] = file, ends.get(file, {}).get(exercise.cell or "", end)
        return replace(choice, by_module=choice.by_module | notebooks), places

    def _home(self, name: str) -> str:
        """The first of the author's notebooks whose code has a name, for want of a `file`."""
        word, notebooks = re.compile(rf"\b{re.escape(name)}\b"), self.starter.notebooks
        homes = (it for it, cells in notebooks.items() if any(word.search(c.source) for c in cells))
        return next(homes, self._set.notebooks[0])


def _root(choice: Choice) -> str:
    """The folder of the hand-in that is the student's working folder."""
    for module, candidate in choice.by_module.items():
        package = module[: module.rfind("/") + 1]
        inside = in_package(candidate.path, module)
        return candidate.folder.removesuffix(package) if inside else candidate.folder
    return ""


def _is_named_in(code: str, candidate: Candidate, choice: Choice) -> bool:
    """Whether the graded code imports, runs or opens a file that also defines exercises."""
    stem = parse_name(candidate.path).stem
    if candidate.is_notebook or stem in (parse_name(it).stem for it in choice.by_module):
        return candidate.is_notebook
    if stem not in code:
        return False
    stem = re.escape(stem)
    return bool(re.search(rf"(?:import|from) [\w., ]{{0,99}}\b{stem}\b|['\"/]{stem}['\".]", code))
