"""What a judge is asked to grade, and how."""

from dataclasses import dataclass
from pathlib import Path

from grader.course import Course, Exercise, ProblemSet
from grader.results import ExerciseResult, Outcome, Result
from grader.sandbox.settings import Rule, Settings
from grader.submission import Submission

FAULT_FEEDBACK = (
    "The grader failed here, so this is not graded yet. It says nothing about your work."
)


@dataclass(frozen=True)
class Job:
    """One set of one course, and the way in which to grade it."""

    course: Course
    problem_set: ProblemSet
    public: bool = False
    """Run the public checks, which need no solution, instead of the hidden suite."""
    sandbox: bool = True
    private: tuple[Path, ...] = ()
    """Besides the course, what workers must not read: stored data, other submissions."""
    explain: bool = False
    """Look for the cause of each failure. That changes no score."""
    shortcuts: bool = True
    """Replay checks, and skip second tries that cannot help. That changes no result."""

    def settings(self) -> Settings:
        course, problem_set, limits = self.course, self.problem_set, self.course.limits
        unloaded = {*problem_set.scripts, *problem_set.notebooks}
        modules = tuple(name for name in problem_set.modules if name not in unloaded)
        # Public checks get none, so that a student learns of a lost import.
        stubs = (
            {}
            if self.public
            else {name: course.starter_dir(problem_set) / name for name in modules}
        )
        return Settings(
            modules=modules,
            given=course.given_files(problem_set),
            stubs={name: course.read(path) for name, path in stubs.items() if path.is_file()},
            exercises=tuple(problem_set.exercises),
            rules={
                name: Rule(exercise.forbid, exercise.allow, exercise.loops, exercise.builds_on)
                for name, exercise in problem_set.exercises.items()
                if exercise.rules
            },
            preload=problem_set.preload,
            private=tuple(str(path.absolute()) for path in (course.root, *self.private)),
            confined=self.sandbox,
            memory_bytes=limits.memory_mb << 20,
            output_bytes=limits.output_kb << 10,
            reply_bytes=limits.reply_mb << 20,
            scratch_bytes=limits.scratch_mb << 20,
        )

    def seconds(self, exercise: Exercise) -> float:
        return exercise.cpu_seconds or self.course.limits.cpu_seconds

    def solution(self) -> Submission:
        course = self.course
        modules = self.problem_set.modules
        return Submission({name: course.read(course.solutions_dir / name) for name in modules})

    def unmarked(self, outcome: Outcome, feedback: str, attention: str) -> Result:
        """A result in which no check ran."""
        exercises = tuple(
            ExerciseResult(name, 0, it.points, outcome, feedback=feedback, bonus=it.bonus)
            for name, it in self.problem_set.exercises.items()
        )
        return Result(self.problem_set.name, exercises, attention=(attention,))

    def fault(self, detail: str) -> Result:
        return self.unmarked(Outcome.GRADER_FAULT, FAULT_FEEDBACK, f"Grader fault: {detail}")
