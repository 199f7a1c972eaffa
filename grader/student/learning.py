"""Study a course alone: a folder for each set, progress over all, verdicts and model answers."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from grader.course import Course, ProblemSet, load_course
from grader.errors import UserError, did_you_mean
from grader.judge import open_judge
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.release.manifest import installed_manifest, read_if_there
from grader.release.update import REINSTALL, Update, update
from grader.results import Outcome, Result
from grader.source.scan import definitions, mask
from grader.student import state
from grader.student.folder import code_cells, select_work
from grader.student.history import History

FOLDER = "my-work"
_VERDICT = ".grade/verdict.json"


class SetProgress(NamedTuple):
    """How far a learner has come in one set."""

    problem_set: ProblemSet
    done: set[str]
    """The exercises that pass their public checks, and the questions that have an answer."""
    verdict: str
    """The score that the hidden checks last gave, if the learner has asked."""

    @property
    def finished(self) -> bool:
        ours = self.problem_set
        return self.done.issuperset(ours.core or ours.exercises)


def directions(command: str) -> str:
    return (
        "You study alone, so there is nothing to hand in. Save, and then try these:\n"
        f"  {command} verdict       runs the hidden checks\n"
        f"  {command} answer NAME   shows a model answer, after the verdict\n"
        f"  {command} progress      shows the whole course"
    )


def prepare(course: Course, problem_set: ProblemSet, home: Path, refresh: bool) -> Update | None:
    """Make the set's folder in `home`. With `refresh`, bring one that is there up to date."""
    from grader.release.folder import student_files

    folder, done = home / problem_set.name, None
    if any(map(home.resolve().is_relative_to, (course.exercises_dir, course.solutions_dir))):
        raise UserError(f"{home} is among the course's own files. Give --folder another place.")
    if refresh or not (folder / state.LEARNING).is_file():
        done = update(folder, student_files(course, problem_set), in_use=True)
        # A learner runs the course's own engine, not the copy in the folder.
        done.warnings = [it for it in done.warnings if it != REINSTALL]
    state.save(folder / state.LEARNING, {"course": str(course.root)})
    return done


def _staff_course(course: Course) -> Course:
    path = state.staff_course_path(course)
    if not path:
        raise UserError(
            "This works in a set's folder that `grade learn` has made, for study without a class. "
            "In a class, the staff keep the hidden checks and the model answers."
        )
    if not (path / "course.toml").is_file():
        raise UserError(f"The course is no longer in {path}. Run `grade learn` where it is now.")
    return load_course(path)


def released_sets(home: Path) -> Iterator[tuple[Course, ProblemSet]]:
    """The sets whose folders lie in `home`: in the course's order where that is known."""
    found = []
    for path in sorted(home.glob("*/course.toml")):
        with suppress(UserError):  # Some other program's file, or a newer format.
            if (course := load_course(path.parent)).student_copy:
                found += [(course, it) for it in course.sets.values()]
    order: list[str] = []
    with suppress(UserError):
        order = list(_staff_course(found[0][0]).sets) if found else []
    yield from sorted(found, key=lambda it: order.index(it[1].name) if it[1].name in order else -1)


def progress(home: Path) -> Iterator[SetProgress]:
    for course, problem_set in released_sets(home):
        work = select_work(course, problem_set)
        done, untouched = set(work.written), False
        if manifest := installed_manifest(course.root):
            files = {*work.origins.values(), *problem_set.modules}
            untouched = all(manifest.original(it, read_if_there(course.root / it)) for it in files)
        if not untouched and course.public_checks(problem_set).exists():
            result = grade_one(Job(course, problem_set, public=True, sandbox=False), work)
            done |= {it.name for it in result.exercises if it.outcome is Outcome.PASSED}
        verdict = (state.load(course.root / _VERDICT) or {}).get("score", "")
        yield SetProgress(problem_set, done, str(verdict))


def verdict(course: Course) -> Result:
    """The hidden checks on the saved work. It is the learner's own code, so it runs unconfined."""
    staff, ours = _staff_course(course), course.problem_set(None)
    with open_judge(Job(staff, staff.problem_set(ours.name), sandbox=False, explain=True)) as judge:
        result = judge.grade(select_work(course, ours))
    if not result.faulty:
        state.save(course.root / _VERDICT, {"score": f"{result.score}/{result.max_score}"})
    return result if result.faulty else replace(result, attention=())


def model_answer(course: Course, name: str) -> str:
    """An exercise's solution with its private helpers, or a question's answer with its rubric."""
    from grader.course import stubs

    staff = _staff_course(course)
    ours = staff.problem_set(course.problem_set(None).name)
    if name not in (parts := ours.parts):
        advice = did_you_mean(name, parts) or f" It has {', '.join(parts)}."
        raise UserError(f"{ours.name} has no exercise or question `{name}`.{advice}")
    if not state.load(course.root / _VERDICT):
        raise UserError("Model answers come after the verdict. Try the set, then: grade verdict")
    if name in ours.written:
        rubric = "".join(f"\n- {it.text} ({it.points:g})" for it in ours.written[name].rubric)
        answer = stubs.written_questions(staff, ours)[name].answer
        return f"{answer}\n\nMark your own answer by these points:{rubric}"
    folder, starter = staff.solution_dir(ours), stubs.generate(staff, ours)
    for module in ours.python_modules:
        history = History([staff.read(folder / module)])
        if name in history.bound():
            history.forget(History([starter[module]]).bound() - {name})
            lines = history.code_behind([name]).split("\n")
            return "\n".join(it for it in lines if it.strip() not in (stubs.BEGIN, stubs.END))
    files = [ours.exercises[name].file] if ours.exercises[name].file else ours.modules
    return f"The model answer is in {', '.join(str(folder / it) for it in files)}."


def earlier_work(course: Course, names: list[str]) -> str:
    """The student's own definitions from the sets beside this one, with all that they need."""
    if not names:
        raise UserError("Name the function that you want from an earlier set.")
    others = [it for it in released_sets(course.root.parent) if it[0].root != course.root]
    wanted: dict[int, list[str]] = {}
    for name in names:
        homes = [index for index, (_, ours) in enumerate(others) if name in ours.exercises]
        if not homes:
            raise UserError(
                f"No set beside this one has the exercise `{name}`. Keep the sets' folders "
                f"side by side in {course.root.parent}, or copy your function by hand."
            )
        wanted.setdefault(homes[0], []).append(name)
    return "\n\n\n".join(_own_code(*others[index], wanted[index]) for index in sorted(wanted))


def _own_code(course: Course, problem_set: ProblemSet, names: list[str]) -> str:
    work = select_work(course, problem_set)
    cells = [cell for module in work.origins for cell in code_cells(work.sources[module])]
    code = History(cells).code_behind(names)
    found = {it.name: it.body for it in definitions(mask(code))}
    for name in names:
        if found.get(name, [""])[-1].startswith("raise NotImplementedError") or not code:
            raise UserError(f"`{name}` is not solved in {course.root} yet. Solve it, and save.")
    return f"# From my {problem_set.name}.\n{code}"
