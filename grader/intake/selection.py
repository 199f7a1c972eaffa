"""Pick out of a student's files the code, folder and written answers for one problem set."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.intake.answers import AnswerSheet
from grader.intake.candidates import Candidate, as_module, decode, from_course, numbered, survey
from grader.intake.choice import Choice, choose, code_remarks, find_problem, places_in_notebooks
from grader.intake.files import MAX_NOTES, Files, Unreadable, read_files
from grader.intake.names import listed, parse_name, shown, without_copy_number
from grader.intake.starter import Starter
from grader.intake.written import Questions
from grader.source.notebook import BadNotebook, read_notebook, scripts_run
from grader.source.scan import as_text, definitions, mask
from grader.submission import Submission

# These are loaded before any student's code, so a file of the same name could never be imported.
_LOADED = {"numpy", "pytest", "grader", "sitecustomize", "usercustomize"}
_STRAY_BYTE = re.compile("^[^#\n\ufffd]*\ufffd", re.MULTILINE)


class Intake:
    """Makes a submission to one set out of the files that were handed in."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._set, self.starter = problem_set, Starter(course, problem_set)
        in_file = [it for it in problem_set.written.values() if not it.file]
        prompts = self.starter.text(problem_set.written_file) if in_file else ""
        code = [it.name for it in in_file if it.kind != "text"]
        self._questions = Questions([it.name for it in in_file], prompts, code)

    def read(self, path: Path) -> Submission:
        return self.select(read_files(path))

    def select(self, files: Files) -> Submission:
        return self.examine(files)[0]

    def has_code(self, files: Files) -> bool:
        """Whether they hold code of this set that somebody has worked on."""
        return choose(survey(files.contents, self.starter), self.starter).touched

    def examine(self, files: Files) -> tuple[Submission, set[str]]:
        """The submission, and the files that are copies of the work and play no part in it."""
        found = survey(files.contents, self.starter)
        choice = choose(found, self.starter)
        root, graded = choice.root, dict(choice.by_module)
        places = places_in_notebooks(choice, self.starter)
        for name, lender in choice.lent.items():
            inside = lender.path.removeprefix(root)
            clashes = not lender.path.startswith(root) or inside in self._set.modules
            file = f"other/{lender.path}" if clashes else inside
            graded[file], places[name] = lender, (file, 0)
        sources = {file: it.text for file, it in graded.items()}
        origins, code = {file: it.path for file, it in graded.items()}, "".join(sources.values())
        sheet = AnswerSheet(self.starter, self._questions, files)
        if self._set.written:
            all_code = code + "".join(it.text for it in found.candidates)
            sheet.fill(found, origins, all_code, root)
        copies = {it.path for it in found.candidates if not _is_named_in(code, it, choice)}
        unused = (copies | found.notebooks.keys()) - sheet.paths - {*origins.values()}
        work, remarks = Submission(written=sheet.answers, attachments=sheet.linked), sheet.remarks
        if not self._set.modules:
            blank = f"Nothing is answered in {shown(self._set.written_file)}."
            remarks = [*found.unreadable, *remarks][:MAX_NOTES]
            notes = (*([] if work.written else [blank]), *remarks, *files.left_out)
            return replace(work, notes=notes, attention=notes), unused
        if problem := find_problem(files, found, choice, self.starter):
            notes = tuple(remarks[:MAX_NOTES])
            return replace(work, notes=notes, attention=(problem, *notes), problem=problem), unused
        remarks = [*code_remarks(found, choice, self.starter), *remarks][:MAX_NOTES]
        beside = {
            path.removeprefix(root): data
            for path, data in files.contents.items()
            if path.startswith(root) and path not in copies and path not in origins.values()
        }
        made = {path: text for it in choice.files for path, text in it.written.items()}
        folder = _with_own_files(sources, beside, made, self.starter)
        # With no work in sight, what was left out may be the work.
        left_out = () if choice.touched else files.left_out
        work = replace(
            work,
            sources=folder.sources,
            files=folder.files,
            origins=origins,
            places=places,
            notes=(*left_out, *remarks, *folder.notes[:MAX_NOTES]),
            attention=(*remarks, *files.left_out),
        )
        return work, unused - {root + path for path in folder.sources.keys() - graded.keys()}


def _is_named_in(code: str, candidate: Candidate, choice: Choice) -> bool:
    """Whether the graded code imports, runs or opens a file that also defines exercises."""
    stem = parse_name(candidate.path).stem
    if candidate.is_notebook or stem in (parse_name(it).stem for it in choice.by_module):
        return candidate.is_notebook
    if stem not in code:
        return False
    stem = re.escape(stem)
    return bool(re.search(rf"(?:import|from) [\w., ]{{0,99}}\b{stem}\b|['\"/]{stem}['\".]", code))


def _with_own_files(
    graded: dict[str, str], beside: dict[str, bytes], written: dict[str, str], starter: Starter
) -> Submission:
    """The student's folder as the worker gets it: everything beside the work that is their own.

    `beside` is the rest of the work's folder, and `written` what its notebooks would write.
    """
    ours, sources, files, notes = starter.set, dict(graded), dict[str, bytes](), list[str]()
    libraries = _LOADED | {_top(name) for name in ours.preload}
    taken = {it.removesuffix(".py") for it in (*ours.modules, *ours.given) if it.endswith(".py")}
    code = "".join(graded.values())
    made = {path: text.encode() for path, text in written.items()}
    for path, data in (dict(_by_proper_name(beside, code)) | made).items():
        kind, top = parse_name(path).kind, _top(path)
        if path in starter.given:
            notes += _edited(path, data, starter.given[path])
        elif path in (*graded, *ours.modules, ours.written_file) or starter.is_released(path, data):
            continue
        elif kind == "ipynb":
            if path in scripts_run(code):
                with suppress(BadNotebook, Unreadable):
                    cells = numbered(read_notebook(data).cells)
                    sources[path] = as_module(path, cells, starter).text
        elif not path.endswith(".py"):
            files[path] = data
        elif top in libraries or top in sys.stdlib_module_names:
            hides = path in (f"{top}.py", f"{top}/__init__.py")
            if hides:
                notes.append(f"{shown(path)} would hide the library `{top}`. Rename it.")
            if not (hides and top in libraries):
                files[path] = data
        elif from_course(path, ours) or path.rpartition("/")[0] in taken:
            if not (path.endswith("/__init__.py") and path.rpartition("/")[0] in taken):
                files[path] = data
        else:
            try:
                sources[path] = decode(data)
            except Unreadable as cause:
                notes.append(f"Left out {shown(path)}: {cause}")
    for path, text in sources.items():
        if "\ufffd" in text and (found := _STRAY_BYTE.search(text)):
            line = text.count("\n", 0, found.start()) + 1
            where = f"{shown(path)} has bytes that are not UTF-8 at line {line}"
            notes.append(f"{where}, which read as `\ufffd`. Save it as UTF-8.")
    return Submission(sources, files=files, notes=tuple(notes))


def _top(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def _by_proper_name(files: dict[str, bytes], code: str) -> Iterator[tuple[str, bytes]]:
    """Course sites number a file that is sent again: `utils-1.py` serves as `utils.py`."""
    copies = {path: without_copy_number(path) for path in files}
    for path, (proper, number) in sorted(copies.items(), key=lambda item: item[1][1]):
        name, proper_name = path.rpartition("/")[2], proper.rpartition("/")[2]
        if name in code or name.removesuffix(".py").isidentifier():
            yield path, files[path]
        elif proper.endswith(".py") and proper_name[:-3].isidentifier():
            yield proper, files[path]
        else:
            # `data-1.csv` and `data-2.csv` may be two files, unless the code asks for `data.csv`.
            wanted = number and proper_name in code and proper not in files
            yield proper if wanted else path, files[path]


def _edited(path: str, theirs: bytes, ours: bytes) -> list[str]:
    if theirs == ours or theirs.split() == ours.split():
        return []
    note = f"{shown(path)} is a given file, and yours differs. Checks use the course's own copy."
    if path.endswith(".py"):
        mine, given = (
            {it.name for it in definitions(mask(as_text(data)))} for data in (theirs, ours)
        )
        if added := sorted(mine - given):
            note += f" Move {listed(added)} into your answer, or into a file of your own."
    return [note]
