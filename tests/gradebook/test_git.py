"""`grade collect`, from real git repositories."""

import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT
from support import write_files

from grader.intake.files import Unreadable
from grader.integrations.repository import open_repository


def git(folder, *arguments, date=DUE, check=True):
    environment = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": date.isoformat()}
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=check)
    return done.stdout.decode().strip()


def commit(folder, code, date=DUE, *init):
    write_files(folder, {"sums.py": code})
    git(folder, "init", *init)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Work", date=date)
    return git(folder, "rev-parse", "HEAD")


@pytest.mark.parametrize("source", ["", "/{username}"])
def test_a_worksheet_is_not_ignored(term, source):
    clones, sheet = term.write("clones", {}), term.file("grades.csv", "Identifier\n")
    commit(clones / "al", RIGHT)
    done = term.run("collect", "hw1", f"{clones}{source}", "--worksheet", sheet, code=1)
    assert "goes with a Moodle download" in done.stderr


def test_a_folder_of_clones(term):
    clones = term.write("clones", {"scores.csv": "", "by-mail/sums.py": HALF})
    commit(clones / "fall-hw1-jo-li", RIGHT)
    commit(clones / "fall-hw1-jo-li", HALF, DUE + DAY)
    git(clones / "fall-hw1-jo-li", "gc")
    commit(clones / "fall-hw1-al", HALF, DUE, "--object-format=sha256")
    write_files(clones / "fall-hw1-al", {"sums.py": RIGHT})
    term.roster("identifier,github_username\ns1,Jo-Li\ns2,al\n")
    done = term.run("collect", "hw1", clones)
    assert {it: term.grade(it).total for it in term.submitters()} == {
        "s1": 10,
        "s2": 4,
        "by-mail": 4,
    }
    assert "`fall-hw1-al` has changes that are not committed" in done.stderr
    assert "jo-li` has changes" not in done.stderr
    assert "only the student's claim" in done.stdout
    assert "nothing new" in term.run("collect", "hw1", clones).stdout


def test_any_commit_can_be_read_without_links_or_submodules(tmp_path):
    first = commit(tmp_path / "a", HALF)
    (tmp_path / "a/link.py").symlink_to("sums.py")
    commit(tmp_path / "a/module", HALF)
    second = commit(tmp_path / "a", RIGHT)
    with open_repository(tmp_path / "a") as repository:
        assert [it.id for it in repository.history()] == [second, first]
        assert repository.files(first).contents == {"sums.py": HALF.encode()}
        files = repository.files(second)
        with pytest.raises(Unreadable):
            repository.files("0" * 40)
    assert list(files.contents) == ["sums.py"]
    assert "`link.py`, `module`" in files.notes[0]
    git(tmp_path, "clone", "--depth=1", f"file://{tmp_path}/a", "shallow")
    with open_repository(tmp_path / "shallow") as repository:
        assert [it.id for it in repository.history()] == [second]


@pytest.mark.parametrize("control", [("status",), ("cat-file", "--filters", "HEAD:sums.py")])
def test_nothing_of_the_students_is_run(term, control):
    clone, trace = term.folder / "clones/ada", term.folder / "ran"
    write_files(clone, {".gitattributes": "* filter=mine\n"})
    commit(clone, RIGHT)
    script = term.file("script", f"#!/bin/sh\ntouch {trace}\n")
    script.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.mine.smudge", "filter.mine.clean"):
        git(clone, "config", key, script)
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        (clone / ".git/hooks").mkdir(exist_ok=True)
        shutil.copy(script, clone / ".git/hooks" / hook)
    term.roster("id\nada\n")
    term.run("collect", "hw1", clone.parent)
    term.run("collect", "hw1", f"file://{clone.parent}/{{student}}")
    assert term.grade("ada").total == 10
    assert not trace.exists()
    git(clone, *control, check=False)
    assert trace.exists()


@pytest.mark.parametrize("route", ["alternates", "linked objects", "linked folders", "gitdir"])
def test_a_classmates_objects_cannot_be_borrowed(tmp_path, route):
    theirs, mine = tmp_path / "ada/.git", tmp_path / "bo/.git"
    head = commit(theirs.parent, RIGHT)
    git(tmp_path, "init", "bo")
    (mine / "HEAD").write_text(head)
    if route == "alternates":
        (mine / "objects/info/alternates").write_text(str(theirs / "objects"))
    elif route == "linked objects":
        shutil.copytree(
            theirs / "objects", mine / "objects", copy_function=os.symlink, dirs_exist_ok=True
        )
    elif route == "linked folders":
        for folder in theirs.glob("objects/??"):
            (mine / "objects" / folder.name).symlink_to(folder)
    else:
        shutil.rmtree(mine)
        mine.write_text(f"gitdir: {theirs}")
    assert git(mine.parent, "show", "HEAD:sums.py") == RIGHT.strip()
    with pytest.raises(Unreadable), open_repository(mine.parent) as repository:
        repository.files(repository.head)


def test_repositories_are_fetched_by_the_courses_pattern(term, monkeypatch):
    served = term.folder / "served"
    commit(term.folder / "work", RIGHT, DUE + DAY)
    git(term.folder, "clone", "--bare", "work", served / "hw1-jo.git")
    git(served / "hw1-jo.git", "update-server-info")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://x:secret@127.0.0.1:{server.server_port}/{{set}}-{{github}}.git"
            term.edit("[late]", f'[submit]\nroute = "git"\nrepository = "{url}"\n[late]')
            assert "grade roster" in term.refusal("collect", "hw1")
            term.roster("id,github\ns1,jo\ns2,gone\ns3,\n")
            done = term.run("collect", "hw1")
            assert "None of them" in term.refusal("collect", "hw2")
            assert "no field `user`" in term.refusal(
                "collect", "hw1", url.replace("github", "user")
            )
        finally:
            server.shutdown()
    assert term.grade("s1").total == 9
    assert "No submission:\n  s2, s3" in done.stdout
    assert "not found" in done.stderr and "no `github`" in done.stderr
    assert "secret" not in done.output


@pytest.mark.parametrize("options, total", [((), "5"), (("--plain",), "10")])
def test_a_late_clone_costs_the_same_by_collect_and_by_autograde(term, options, total):
    commit(term.folder / "clones/ada", RIGHT, DUE + 5 * DAY)
    term.run("autograde", "hw1", term.folder / "clones", *options)
    assert term.totals() == {"ada": total}
    assert "nothing new" in term.run("collect", "hw1", term.folder / "clones", *options).stdout


def test_an_older_clone_collected_later_does_not_replace_the_newer(term):
    term.edit("[late]", '[late]\ncounts = "last"')
    for folder, code, days in (("friday", RIGHT, 1), ("monday", HALF, 5)):
        commit(term.folder / folder / "ada", code, DUE - days * DAY)
        term.run("collect", "hw1", term.folder / folder)
    assert term.exported() == {"ada": "10"}
