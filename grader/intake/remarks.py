"""Tell the student and staff why nothing is graded, or what was passed over."""

from collections.abc import Iterator

from grader.course import ProblemSet
from grader.intake.choice import RULE, Choice
from grader.intake.files import Files
from grader.intake.names import listed, shown
from grader.intake.python_text import Progress, conflict_line
from grader.intake.survey import Candidate, Survey
from grader.submission import CELL_PATTERN


def find_problem(files: Files, found: Survey, choice: Choice, ours: ProblemSet) -> str | None:
    if files.refusal or choice.touched:
        return files.refusal
    # Beside an untouched starter, the file that cannot be read is the work.
    if found.unreadable:
        return " ".join(found.unreadable[:3])
    if any(it.text.strip() or it.stranded for it in choice.files):
        return None
    if choice.files:
        cause = f"{listed(choice.paths)} holds no code. Was it saved?"
    elif found.misplaced:
        path, owner = next(iter(found.misplaced.items()))
        cause = f"Wrong problem set: {shown(path)} is work for {owner}, not {ours.name}."
    elif files.contents:
        cause = f"No code for {ours.name} is in {listed(list(files.contents))}."
    else:
        cause = "The submission is empty."
    modules = " and ".join(map(shown, ours.modules))
    mend = f"Hand in {modules} or {shown(ours.notebook_file)}, as it is or in a .zip."
    return " ".join((cause, *files.notes, mend))


def code_remarks(found: Survey, choice: Choice, ours: ProblemSet) -> Iterator[str]:
    graded, progress = listed(choice.paths), choice.progress
    yield from found.unreadable
    for candidate in choice.files:
        yield from _conflict(candidate)
    if not progress:
        yield f"{graded} defines none of the exercises of {ours.name}."
    if not any(it.is_notebook for it in choice.files):
        yield from (
            f"{shown(module)} was not handed in."
            for module in ours.modules
            if module not in choice.by_module
        )
    if rivals := [it.path for it in found.candidates if _is_rival(it, choice)]:
        yield f"Graded {graded}, not {listed(rivals)}. The rule: {RULE}."
    for candidate in found.candidates:
        path = shown(candidate.path)
        if lost := [name for name, it in candidate.progress.items() if it > progress.get(name, 0)]:
            yield f"The work on {listed(lost)} in {path} was not graded. Copy it into {graded}."
        for name, cell in candidate.stranded.items():
            if progress.get(name) != Progress.ANSWERED:
                yield (
                    f"The answer to `{name}` in cell {cell} of {path} was not graded: that cell "
                    "is Markdown, raw or another language. Make it a Python code cell."
                )


def _is_rival(candidate: Candidate, choice: Choice) -> bool:
    """Neither a copy or helper of what is graded, nor the release's other form lying unused."""
    if not candidate.progress or any(candidate.text == it.text for it in choice.files):
        return False
    same_form = any(it.touched and it.is_notebook == candidate.is_notebook for it in choice.files)
    answered = Progress.ANSWERED in candidate.progress.values()
    return (answered or same_form) and not choice.imports(candidate)


def _conflict(candidate: Candidate) -> Iterator[str]:
    line = conflict_line(candidate.text)
    if line is None:
        return
    where = f"line {line}"
    if candidate.is_notebook:
        where = "cell " + CELL_PATTERN.findall("\n".join(candidate.text.split("\n")[:line]))[-1]
    yield (
        f"{shown(candidate.path)} has merge-conflict markers, the first at {where}, and code with "
        "them in it cannot run. Keep one side of each conflict, and delete the markers."
    )
