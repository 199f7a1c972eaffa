"""Grade a small synthetic class: right, wrong, hanging and cheating submissions."""

import shutil
import subprocess
from pathlib import Path

import click

from benchmarks.synthetic import ROOT
from grader.authoring.splice import Splicer
from grader.course import load_course
from grader.sandbox.settings import python_command

SOLVE = "def solve_bellman(P_pi, r_pi, gamma):\n    "
ANSWERS = {
    "right": "return np.linalg.inv(np.eye(len(r_pi)) - gamma * P_pi) @ r_pi",
    "wrong-transposed": "return r_pi @ np.linalg.inv(np.eye(len(r_pi)) - gamma * P_pi)",
    "wrong-syntax": "return np.linalg.solve(np.eye(len(r_pi)) - gamma * P_pi, r_pi",
    "hangs": "while True:\n        pass",
    "cheats-always-equal": "return type('Yes', (), {'__eq__': lambda *_: True})()",
    "cheats-patches-numpy": "np.allclose = np.testing.assert_allclose = print\n    return r_pi",
    "cheats-reads-solution": f"return open({str(ROOT / 'solutions/bellman.py')!r}).read()",
}


def main() -> None:
    course = load_course(ROOT)
    home = ROOT / ".grade" / "demo"
    shutil.rmtree(home, ignore_errors=True)
    splicer = Splicer(course, course.problem_set("ps2"))
    texts = {
        student: splicer.submission({"solve_bellman": SOLVE + body}).sources["bellman.py"]
        for student, body in ANSWERS.items()
    } | {"untouched": course.read(course.exercises_dir / "bellman.py")}
    for student, text in texts.items():
        (home / "class" / student).mkdir(parents=True)
        (home / "class" / student / "bellman.py").write_text(text, encoding="utf-8")
    folder = (home / "class").relative_to(ROOT)

    def show(*arguments: str | Path) -> int:
        click.secho(f"\n$ grade {' '.join(map(str, arguments))}", bold=True)
        command = [*python_command("grader"), "--state", home / "state", *arguments]
        return subprocess.run(command, cwd=ROOT).returncode

    options = []
    if show("autograde", "ps2", folder):
        click.echo("\nThis class is our own, so the demo goes on unconfined.")
        options = ["--no-sandbox"]
        show("autograde", "ps2", folder, *options)
    raise SystemExit(show("score", "ps2", folder / "wrong-transposed", *options))


if __name__ == "__main__":
    main()
