"""Find the cause of each failure of one submission, and the plainest input that shows it."""

import hashlib
import inspect
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from grader.course import Exercise
from grader.judge.causes.excerpt import Passage, excerpt
from grader.judge.causes.flips import Flip, declared_flip, observed_flip
from grader.judge.causes.lab import GiveUp, Lab, Run
from grader.judge.causes.observations import INVENTED, Observations
from grader.judge.causes.parts import right_items, right_part
from grader.judge.causes.search import EditedCode, Search
from grader.judge.diagnosis import KnownMistakes, Mistake
from grader.judge.feedback import Scorer, quote
from grader.judge.trial import CheckRunner, FailedCheck, Trial
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import Stopped
from grader.protocol.messages import Place
from grader.results import Cause, ExerciseResult, Outcome
from grader.text import printable

# How many versions the search for edits tries, and how unlikely a mend it takes.
_BESIDE_A_CAUSE, _WITH_NO_CAUSE = (600, 3), (3000, 5)
# CPU seconds. They bound the wait, and are seldom what ends a search.
_AN_EXERCISE, _A_SUBMISSION, _WHILE_A_STUDENT_WAITS = 1.5, 12.0, 3.0
_COUNTS = {1: "One small change makes", 2: "Two small changes make", 3: "Three small changes make"}


class Finding(NamedTuple):
    """A cause, before it is put into one student's result."""

    kind: Literal["mistake", "input", "part", "edit"]
    text: str
    places: tuple[Place, ...] = ()
    mistake: Mistake | None = None


class CauseFinder:
    """Explains one submission, whose trials have made its scores."""

    def __init__(
        self,
        runner: CheckRunner,
        mistakes: object,
        worker: WorkerClient,
        trials: dict[str, Trial],
    ) -> None:
        self._suite, self._runner, self._worker, self._trials = runner.suite, runner, worker, trials
        self._known = mistakes if isinstance(mistakes, KnownMistakes) else None
        self._exercises = runner.suite.job.problem_set.exercises
        self._seconds = 0.0
        self._found: dict[tuple[str, ...], tuple[Finding | None, Run | None]] = {}

    def explain(self, result: ExerciseResult) -> ExerciseResult:
        trial = self._trials.get(result.name)
        if not result.outcome.failed or not trial or not trial.failures or not result.checks:
            return result
        exercise = self._exercises[result.name]
        group = self._group(exercise)
        if group not in self._found:
            self._found[group] = self._investigate(exercise, group)
        finding, example = self._found[group]
        shown = self._plainer(trial, exercise, None if result.outcome is Outcome.LIMIT else example)
        # Fresh inputs may have refuted the mistake that was named.
        mistake = trial.mistake if finding and finding.mistake == trial.mistake else None
        feedback = Scorer(self._worker, exercise).words(trial, shown, mistake)
        if not finding:
            return replace(result, feedback=feedback, mistake=None)
        text, submission = printable(finding.text), self._worker.submission
        file = finding.places[0].file if finding.places else ""
        in_cells = submission.origins.get(file, file).lower().endswith(".ipynb")
        lines = [place.line for place in finding.places if place.file == file and not in_cells]
        return replace(
            result,
            feedback=feedback if text in feedback else f"{feedback}\n{text}",
            mistake=finding.mistake and finding.mistake.name,
            cause=Cause(finding.kind, tuple(dict.fromkeys(lines))[:3], text),
        )

    def _plainer(self, trial: Trial, exercise: Exercise, example: Run | None) -> FailedCheck:
        """The failure to show: the example if it belongs to this exercise, or else the trial's."""
        shown, checks = trial.shown, self._suite.checks[exercise.name]
        if not example:
            return shown
        check = next((it for it in checks if example.case in it.cases), None)
        if example.redraw is INVENTED and (check or example.verdict.raised == shown.verdict.raised):
            claim = f"{(check or shown.check).claim}\nIt also goes wrong on this new input:"
            check = replace(shown.check, claim=claim)
        return FailedCheck(check, example.verdict, example.places) if check else shown

    def _names(self, name: str) -> list[str]:
        """What an exercise's checks ask for."""
        steps = (step for verdict in self._trials[name].verdicts for step in verdict.steps)
        return [name, *(word for step in steps for word in re.findall(r"\w+", step.label))]

    def _group(self, exercise: Exercise) -> tuple[str, ...]:
        """An imported suite has an exercise for each test. Those of the same code are one case."""
        if not exercise.tests:
            return (exercise.name,)
        submission = self._worker.submission
        own = set(excerpt(submission, self._names(exercise.name), ()))
        return tuple(
            name
            for name, trial in self._trials.items()
            if name == exercise.name
            or (
                (trial.outcome.failed or not trial.failures)
                and own >= set(excerpt(submission, self._names(name), ())) != set()
            )
        )

    def _investigate(
        self, exercise: Exercise, group: tuple[str, ...]
    ) -> tuple[Finding | None, Run | None]:
        trials, trial = [self._trials[name] for name in group], self._trials[exercise.name]
        named = trial.mistake and Finding("mistake", trial.mistake.advice, mistake=trial.mistake)
        job = self._suite.job
        if self._seconds > job.patience * (_WHILE_A_STUDENT_WAITS if job.public else _A_SUBMISSION):
            return named, None
        sound = [name for name, it in self._trials.items() if not it.failures and name not in group]
        names = [word for name in group for word in self._names(name)]
        passages = excerpt(self._worker.submission, names, [*sound, *trial.stood_in])
        steps = [step for it in trials for verdict in it.verdicts for step in verdict.steps]
        arrays = any(re.search(r"\b(np|numpy)\b|@|\.shape", it.text) for it in passages)
        arrays |= any(b"<f8" in step.request for step in steps)
        known, stand_ins = self._known, trial.stood_in
        lab = Lab(self._runner, self._worker, exercise.name, known, stand_ins, passages, arrays)
        cases = [it for name in group for check in self._suite.checks[name] for it in check.cases]
        by_name = {case.name: case for case in cases}
        places = {it.verdict: it.places for each in trials for it in each.failures}
        graded = [
            Run(by_name[verdict.check], None, verdict, places.get(verdict, []))
            for each in trials
            for verdict in each.verdicts
            if verdict.check in by_name
        ]
        salt = hashlib.sha256("".join(it.text for it in passages).encode()).hexdigest()[:8]
        seen = Observations(lab, salt)
        finding, example = named, None
        try:
            seen.gather(cases, graded)
            flip = declared_flip(seen)
            example = seen.example()
            finding = self._mistake(exercise, seen, named)
            finding = finding or self._cause(exercise, seen, passages, flip, example)
        except (GiveUp, Stopped):
            pass
        except Exception as error:  # The score is fixed, and must not be lost over its words.
            warnings.warn(f"No cause was found for {exercise.name}: {error!r}", stacklevel=1)
        self._seconds += lab.seconds
        return finding, example

    def _mistake(
        self, exercise: Exercise, seen: Observations, named: Finding | None
    ) -> Finding | None:
        if not self._known:
            return named
        answers = [(call.step, call.answer, call.passed) for call in seen.calls.values()]
        if (
            named
            and named.mistake
            and not self._known.refuted(exercise.name, named.mistake, answers)
        ):
            return named
        if not (found := self._known.among(exercise.name, answers)):
            return None
        mistake, alone = found
        more = "" if alone else " Some failures look different, so there may be a second fault."
        return Finding("mistake", mistake.advice + more, mistake=mistake)

    def _cause(
        self,
        exercise: Exercise,
        seen: Observations,
        passages: list[Passage],
        flip: Flip | None,
        example: Run | None,
    ) -> Finding | None:
        failures = seen.failures()
        called = failures[0].step.label if failures else exercise.name
        definition = self._worker.contents.defined.get(called)
        parameters = definition.parameters if definition else []
        # What the calls show is all there is to know only if every failure is one of them.
        whole = all(seen.calls_of(run) for run in seen.runs if not run.verdict.passed)
        docstring = inspect.getdoc(self._suite.solution.get(called)) or ""
        items = right_items(seen.lab, failures, docstring) if whole else None
        part = items or (whole and right_part(failures, parameters))
        flip = flip or (whole and observed_flip(list(seen.calls.values()), parameters)) or None
        special = flip.words if flip and flip.sharp else ""
        known, other = " ".join(filter(None, [special, items])), None
        if part and (items or not special):
            other = Finding("part", known if items else part)
        elif flip:
            words = f"{flip.words} {part}" if part else flip.words
            other = Finding("input", words, tuple(example.places[-1:] if example else ()))
        with suppress(GiveUp):
            if passages:
                most, cost = _BESIDE_A_CAUSE if other else _WITH_NO_CAUSE
                search = Search(seen, 2 if special else cost)
                seconds = _AN_EXERCISE * self._suite.job.patience
                if mends := search.mends(most, seen.lab.seconds + seconds):
                    return self._edit(mends, search.fresh, known)
        return other

    def _edit(self, mends: list[EditedCode], fresh: bool, part: str) -> Finding:
        submission, best = self._worker.submission, mends[0]
        checks = "every public check" if self._suite.job.public else "every check"
        words = (
            f"{_COUNTS[len(best.sites)]} your code pass {checks}{', and new inputs too' * fresh}."
        )
        lines = [part, words] if part else [words]
        sites = sorted(best.sites, key=lambda site: site.place)
        others = [mend.sites[0] for mend in mends[1:3]]
        for site in (*sites, *others):
            if others and site is others[0]:
                lines.append("Or else:")
            advice = site.slip.advice[0].upper() + site.slip.advice[1:]
            own = [f"  {quote(submission, site.place)}", f"    {advice}{'.' * (advice[-1] != '?')}"]
            lines += own[own[0] in lines :]
        return Finding("edit", "\n".join(lines), tuple(site.place for site in (*sites, *others)))
