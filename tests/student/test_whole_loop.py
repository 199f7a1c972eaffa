"""From a release to a grade, as a student goes."""

import shutil

from support import ROOT, grade, json_lines
from support_student import GIT_ENV, git, put_under_git

from grader import exchange
from grader.intake import read_files

SLIP = "\n\ndef solve_bellman(P_pi, r_pi, gamma):\n    return np.linalg.solve({}, r_pi)\n"


def test_fail_hint_fix_and_hand_in_by_each_route(tmp_path):
    folder = tmp_path / "ps2"
    grade("release", "ps2", "--out", folder, cwd=ROOT)
    settings = folder / "course.toml"
    text = settings.read_text().replace("[submit]", '[submit]\nexchange = "../exchange"')
    settings.write_text(text)
    remote = put_under_git(folder)
    exchange.create(tmp_path / "exchange")

    with (folder / "bellman.py").open("a") as module:
        module.write(SLIP.format("np.eye(len(r_pi)) - gamma * P_pi.T"))
    screen = grade("check", cwd=folder, code=1).stdout
    assert "Fix: solve_bellman" in screen and "transpos" in screen
    assert "Hint 1 of 3 for `solve_bellman`" in grade("hint", cwd=folder).stdout
    shutil.copy(ROOT / "solutions/bellman.py", folder)
    assert "All public checks pass" in grade("check", cwd=folder).stdout

    receipts = {
        route: grade("submit", "--route", route, cwd=folder, env=GIT_ENV).stdout
        for route in ("zip", "exchange", "git")
    }
    git(tmp_path, "clone", "-q", remote, "clone")
    arrived = {
        "zip": tmp_path / "ps2-handin.zip",
        "exchange": exchange.hand_ins(tmp_path / "exchange", "ps2")[0].path,
        "git": tmp_path / "clone",
    }
    for route, path in arrived.items():
        [result] = json_lines(grade("score", "ps2", path, "--json", cwd=ROOT))
        assert result["score"] == result["max_score"] > 0 and not result["attention"]
        assert read_files(arrived["zip" if route == "git" else route]).digest in receipts[route]
    assert git(remote, "rev-parse", "main") in receipts["git"]
