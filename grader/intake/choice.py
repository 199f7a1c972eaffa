"""The rule that picks what is graded when several files could be."""

from collections.abc import Iterable
from dataclasses import dataclass

from grader.course import ProblemSet
from grader.intake.names import is_named, name_rank
from grader.intake.python_text import Progress
from grader.intake.survey import Candidate, named_for

RULE = (
    "most exercises answered, then the proper name, a module before a notebook, "
    "the outer folder, and the highest copy number"
)


@dataclass(frozen=True)
class Choice:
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
