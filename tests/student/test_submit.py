"""What is handed in, and the routes that it takes."""

import errno

import pytest
from support import write_files
from support_student import AREA, GIT_ENV, SOLVED, WRITTEN, git, notebook, put_under_git

from grader.course import load_course
from grader.errors import UserError
from grader.intake import read_files
from grader.intake.selection import Intake
from grader.student.folder import bundle
from grader.student.git import commit_and_push
from grader.student.submit import submit

ANSWERED = WRITTEN.replace("YOUR ANSWER HERE", "Rows times columns.")


@pytest.fixture(autouse=True)
def own_git_settings(monkeypatch):
    for name, value in GIT_ENV.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("files", "sent"),
    [
        ({"shapes.py": SOLVED, "shapes (1).py": AREA, "scratch.py": "x = 1"}, ["shapes.py"]),
        ({"shapes (1).py": SOLVED}, ["shapes (1).py"]),
        ({"geo-2.ipynb": notebook(SOLVED), "geo.ipynb": notebook()}, ["geo-2.ipynb", "shapes.py"]),
        (
            {"shapes.py": f"import a  # install\n{SOLVED}", "a.py": "import b.c", "b/c.py": ""},
            ["a.py", "b/c.py", "shapes.py"],
        ),
        (
            {"shapes.py": SOLVED, "answers.md": ANSWERED, "notes.md": "x"},
            ["answers.md", "shapes.py"],
        ),
    ],
)
def test_what_is_graded_goes_and_nothing_else(folder, files, sent):
    course = load_course(write_files(folder, files))
    files, whole = bundle(course, course.sets["geo"])
    assert list(files.contents) == sorted([*sent, "geo_written.md"])
    arrived = Intake(course, course.sets["geo"]).select(files)
    assert (arrived.origins, arrived.written) == (whole.origins, whole.written)


def test_a_file_that_cannot_go_stops_the_hand_in(folder, run):
    write_files(folder, {"geo.ipynb": "{ broken"})
    assert "Not handed in. `geo.ipynb` cannot be read" in run("submit", code=1).stderr
    (folder / "geo.ipynb").unlink()
    (folder / "geo.ipynb").symlink_to("shapes.py")
    assert "it is a link" in run("submit", code=1).stderr


def test_unfinished_work_goes_with_a_receipt_and_status_follows_it(folder, run):
    assert "has not been handed in" in run("status").stdout
    write_files(folder, {"shapes.py": AREA})
    screen = run("submit").stdout
    assert "Not passing yet: volume." in screen and "No written answer yet: why." in screen
    assert read_files(folder.parent / "work-geo-handin.zip").digest in screen
    assert "has not changed" in run("status").stdout
    write_files(folder, {"shapes.py": SOLVED, "geo.ipynb": notebook(), "scratch.py": "x = 1"})
    assert run("status").stdout.endswith("  new      geo.ipynb\n  changed  shapes.py\n")


def test_a_full_disk_leaves_the_last_zip_and_the_work(folder, monkeypatch):
    write_files(folder.parent, {"work-geo-handin.zip": "the last one"})
    before = {it: it.read_bytes() for it in folder.parent.rglob("*") if it.is_file()}

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    course = load_course(folder)
    with pytest.raises(UserError, match="Not handed in. The disk is full"):
        submit(course, course.sets["geo"], folder / ".grade", "zip")
    assert {it: it.read_bytes() for it in folder.parent.rglob("*") if it.is_file()} == before


def push(folder, gone=()):
    write_files(folder, {"shapes.py": SOLVED})
    return commit_and_push(folder, ["shapes.py"], list(gone), "Hand in")


def test_git_commits_only_the_work(folder):
    remote = put_under_git(write_files(folder, {"old.py": "x = 1"}))
    write_files(folder, {"diary.txt": "private", "install.py": "edited"})
    git(folder, "add", "diary.txt")
    (folder / "old.py").unlink()
    where = push(folder, gone=["old.py", "never-committed.py"])
    assert where == f"commit {git(remote, 'rev-parse', 'main')} on origin/main"
    assert git(remote, "show", "--name-status", "--format=") == "D\told.py\nM\tshapes.py"
    assert git(folder, "status", "--short") == "A  diary.txt\n M install.py"
    assert push(folder) == where


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        (["switch -q --detach"], "HEAD is detached"),
        (["branch --unset-upstream"], "git push --set-upstream origin main"),
        (["config --unset user.email", "config user.useConfigOnly true"], "who you are"),
        (["remote set-url origin ../nowhere.git"], "cannot be reached"),
        (["commit -q --allow-empty -m Other", "push -q", "reset -q HEAD~"], "git pull"),
        (["remote set-head origin main", "switch -qc try", "push -qu origin try"], "from `main`"),
        (["update-ref MERGE_HEAD HEAD"], "merge is unfinished"),
        (["-C ../remote.git config receive.hideRefs refs/heads/main"], "remote refused"),
    ],
)
def test_git_names_the_cause_and_moves_nothing(folder, commands, words):
    remote = put_under_git(folder)
    for command in commands:
        git(folder, *command.split())
    before = git(remote, "rev-parse", "main")
    with pytest.raises(UserError, match=words):
        push(folder)
    assert git(remote, "rev-parse", "main") == before
    assert (folder / "shapes.py").read_text() == SOLVED


def test_git_keeps_out_of_a_repository_that_is_not_the_works(folder):
    with pytest.raises(UserError, match="not part of a git repository"):
        push(folder)
    git(write_files(folder.parent, {".gitignore": "work/"}), "init", "-q")
    with pytest.raises(UserError, match="not part of a git repository"):
        push(folder)


def test_git_cannot_prompt_without_a_terminal(folder):
    put_under_git(folder)
    hook = "#!/bin/sh\nread answer < /dev/tty || echo prompts=$GIT_TERMINAL_PROMPT >&2\nexit 1\n"
    (write_files(folder, {".git/hooks/pre-push": hook}) / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(UserError, match="prompts=0"):
        push(folder)
