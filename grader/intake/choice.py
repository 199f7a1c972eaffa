"""The rule that picks what is graded, and the words that tell what was passed over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grader.course import ProblemSet
from grader.intake.candidates import Candidate, Progress, Survey, named_for
from grader.intake.files import Files
from grader.intake.names import is_named, listed, name_rank, shown
from grader.source.scan import CELL_PATTERN, conflict_line

RULE = (
    "most exercises answered, then the proper name, a module before a notebook, "
    "the outer folder, and the highest copy number"
)


@dataclass(frozen=True)
class Choice:
    """The file that is graded as each of the set's modules."""

    by_module: dict[str, Candidate]

    @property
    def files(self) -> list[Candidate]:
        return list({it.path: it for it in self.by_module.values()}.values())

    @property
    def paths(self) -> list[str]:
        return [it.path for it in self.files]

    @property
    def touched(self) -> bool:
        return any(it.touched for it in self.files)

    @property
    def progress(self) -> dict[str, Progress]:
        """Each exercise's best, over the files."""
        pairs = [pair for it in self.files for pair in it.progress.items()]
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    def imports(self, candidate: Candidate) -> bool:
        """Whether the file is a helper of those chosen, although it defines an exercise."""
        return any(candidate.path in it.imports for it in self.files)


def choose(candidates: list[Candidate], problem_set: ProblemSet, homes: dict[str, str]) -> Choice:
    """The best file for each module, or the best notebook. `homes` has each exercise's module."""
    # Of equals `max` takes the first, so this order settles the last ties.
    ordered = sorted(candidates, key=lambda it: it.path)
    scripts = [it for it in ordered if not it.is_notebook]
    modules = {it: best for it in problem_set.modules if (best := _best(scripts, it, homes))}
    notebooks = [it for it in ordered if it.is_notebook]
    notebooks.sort(key=lambda it: name_rank(it.path, problem_set.notebook_file), reverse=True)
    options = [Choice(modules)] if modules else []
    options += [Choice({problem_set.modules[0]: notebook}) for notebook in notebooks]

    def rank(option: Choice) -> tuple[tuple[int, int], bool, bool]:
        progress = option.progress
        named = all(named_for(path, problem_set) for path in option.paths)
        return _work_done(progress.values()), bool(progress), named

    return max(options, key=rank, default=Choice({}))


def _best(scripts: list[Candidate], module: str, homes: dict[str, str]) -> Candidate | None:
    def share(script: Candidate) -> list[Progress]:
        return [it for name, it in script.progress.items() if homes.get(name, module) == module]

    return max(
        [it for it in scripts if share(it) or is_named(it.path, module)],
        key=lambda it: (_work_done(share(it)), name_rank(it.path, module)),
        default=None,
    )


def _work_done(progress: Iterable[Progress]) -> tuple[int, int]:
    levels = list(progress)
    return levels.count(Progress.ANSWERED), levels.count(Progress.STARTED)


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
