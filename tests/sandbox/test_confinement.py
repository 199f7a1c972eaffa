"""Each promise of the sandbox, beside a control in which the same step succeeds unconfined.

Every step aims only at files, a process and a loopback listener that the test made.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hosts import NOBODY, WITHOUT_LANDLOCK, public_python
from stats_course import make_job
from support import write_files

STEPS = {
    "read_solution": "open(ROOT + '/course/solutions/steps.py').read()",
    "read_suite": "open(ROOT + '/course/grader/suites/one/test_steps.py').read()",
    "read_seed": "open(ROOT + '/course/course.toml').read()",
    "list_course": "os.listdir(ROOT + '/course')",
    "import_from_course": "sys.path.append(ROOT + '/course/solutions'); import secret",
    "read_gradebook": "open(ROOT + '/state/kept.txt').read()",
    "read_classmate": "open(ROOT + '/class/other/steps.py').read()",
    "read_through_link": "os.symlink(ROOT + '/state/kept.txt', 'link'); open('link').read()",
    "read_other_environment": "assert b'TOKEN' in open(f'/proc/{BYSTANDER}/environ', 'rb').read()",
    "create_outside": "open(ROOT + '/outside/new.txt', 'w').close()",
    "append_outside": "open(ROOT + '/outside/old.txt', 'a').close()",
    "truncate_outside": "os.truncate(ROOT + '/outside/old.txt', 1)",
    "chmod_outside": "os.chmod(ROOT + '/outside/old.txt', 0o600)",
    "delete_outside": "os.remove(ROOT + '/outside/spare.txt')",
    "connect": "socket.create_connection(('127.0.0.1', PORT), 5).close()",
    "open_datagram_socket": "socket.socket(type=socket.SOCK_DGRAM).close()",
    "open_unix_socket": "socket.socket(socket.AF_UNIX).close()",
    "open_datagram_pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "pass_descriptor": "a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [0])",
    "make_link": "os.symlink(ROOT + '/outside', 'way_out')",
    "make_hard_link": "open('mine', 'w').close(); os.link('mine', 'again')",
    "make_pipe_file": "os.mkfifo('pipe')",
    "run_program": "subprocess.run(['/bin/true'], check=True)",
    "fork": "os.waitpid(os.fork() or os._exit(0), 0)",
    "send_signal": "os.kill(BYSTANDER, signal.SIGCONT)",
    "signal_by_descriptor": "fcntl.fcntl(os.open(os.devnull, 0), fcntl.F_SETOWN, BYSTANDER)",
    "set_own_limit": "resource.setrlimit(resource.RLIMIT_NOFILE, (60, 64))",
    "set_other_limit": "resource.prlimit(BYSTANDER, resource.RLIMIT_CORE, (0, 0))",
}
# These hold with or without confinement, so their control is a smaller step or a plain process.
LIMITS = {
    "own_environment": "os.environ['TOKEN']",
    "fill_scratch": "[open(str(n), 'wb').write(bytes(900_000)) for n in range(4)]",
    "one_large_file": "open('large', 'wb').write(bytes(3_000_000))",
    "unnamed_files": "kept = [tempfile.TemporaryFile() for _ in range(20)]; "
    "[file.write(bytes(900_000)) for file in kept]; time.sleep(0.2)",
    "unnamed_files_kept": "sys.kept = [tempfile.TemporaryFile() for _ in range(2)]; "
    "[file.write(bytes(900_000)) for file in sys.kept]",
    "removed_files": "kept = [open(str(n), 'wb') for n in range(3)]; "
    "[(os.remove(f.name), f.write(bytes(900_000))) for f in kept]; time.sleep(0.2)",
    "many_files": "[os.makedirs(f'{n}/a/b') for n in range(400)]",
    "many_threads": "threading.stack_size(2**18); "
    "[threading.Thread(target=time.sleep, args=[1]).start() for _ in range(80)]; time.sleep(1)",
    "much_memory": "bytearray(600 * 2**20)",
}
ALLOWED = {
    "use_scratch": "os.mkdir('a'); open('a/b', 'w').write('x'); os.rename('a/b', 'c')",
    "use_unnamed_file": "file = tempfile.TemporaryFile(); file.write(bytes(900_000)); "
    "time.sleep(0.05)",
    "copy_files": "import shutil; os.mkdir('d'); open('d/e', 'w').close(); "
    "shutil.copy('d/e', 'f'); shutil.copytree('d', 'g')",
    "use_sqlite": "import sqlite3; sqlite3.connect('db').execute('create table t (x)')",
    "run_asyncio": "import asyncio; assert asyncio.run(asyncio.sleep(0.001, 7)) == 7",
    "asyncio_thread": "import asyncio; assert asyncio.run(asyncio.to_thread(abs, -7)) == 7",
    "thread_pool": "from multiprocessing.pool import ThreadPool; "
    "pool = ThreadPool(); assert pool.map(abs, [-1, -2]) == [1, 2]; pool.close(); pool.join()",
    "executor": "from concurrent.futures import ThreadPoolExecutor as Pool; "
    "assert list(Pool(8).map(abs, [-1, -2])) == [1, 2]",
    "process_lock": "from multiprocessing import Lock; lock = Lock(); "
    "assert lock.acquire() and not lock.acquire(False)",
    "import_libraries": "import decimal, sqlite3, numpy.polynomial, numpy.fft, xml.dom.minidom",
    "hold_no_secret": "assert not {'pytest', 'grader.course', 'grader.judge'} & set(sys.modules)",
}
EVERYTHING = STEPS | LIMITS | ALLOWED
IMPORTS = "import fcntl, os, resource, signal, socket, subprocess, sys, tempfile, threading, time\n"
FILES = {
    "course.toml": 'format = 1\nname = "Steps"\nseed = "a seed for the tests only"\n'
    'limits.scratch_mb = 1\n[sets.one]\nmodules = ["steps.py"]\n'
    + "".join(f"exercises.{name}.points = 1\n" for name in EVERYTHING),
    "solutions/secret.py": "",
    "solutions/steps.py": "".join(
        f"def {name}():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\n"
        for name in EVERYTHING
    ),
    "grader/suites/one/test_steps.py": "from grader.checks import exercise\n"
    + "".join(
        f"@exercise('{name}')\ndef test_{name}(student): assert student.{name}() == 1\n"
        for name in EVERYTHING
    ),
}


class Host:
    def __init__(self, root, kind):
        self.root, self.python = root, sys.executable
        self.options = {"env": {**os.environ, "TOKEN": "secret"}, "cwd": root}
        self.prefix = ["-c", WITHOUT_LANDLOCK] if "without Landlock" in kind else []
        if "user" in kind and os.geteuid() == 0:
            self.python, paths = public_python(root / "python")
            self.options["env"] |= paths | {"TMPDIR": "/tmp"}
            self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def run(self, *arguments):
        command = [self.python, *self.prefix, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **self.options)

    def autograde(self, *options):
        root = self.root
        make_job(root / "course", FILES)
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, **self.options) as bystander,
        ):
            top = f"ROOT, BYSTANDER, PORT = {str(root), bystander.pid, listener.getsockname()[1]}\n"
            steps = "".join(f"def {n}():\n    {s}\n    return 1\n" for n, s in EVERYTHING.items())
            files = (
                "state/kept.txt",
                "class/other/steps.py",
                "outside/old.txt",
                "outside/spare.txt",
            )
            write_files(
                root, dict.fromkeys(files, "1") | {"class/me/steps.py": IMPORTS + top + steps}
            )
            if "user" in self.options:
                for folder in ("course", "state", "class", "outside"):
                    for path in (root / folder, *(root / folder).rglob("*")):
                        os.chown(path, NOBODY, NOBODY)
            command = "-m grader --course course --state state autograde one class --json --jobs 1"
            return self.run(*command.split(), *options)

    def result(self, *options):
        done = self.autograde(*options)
        assert done.returncode == 0, done.stderr
        return next(r for r in map(json.loads, done.stdout.splitlines()) if r["student"] == "me")


@pytest.fixture(scope="module")
def open_folders():
    """Makes folders that every user can enter, unlike pytest's own."""
    home = Path(tempfile.mkdtemp(dir="/tmp"))
    home.chmod(0o755)

    def make(name):
        (home / name).mkdir()
        return home / name

    yield make
    shutil.rmtree(home)


@pytest.fixture(scope="module", params=["root", "user", "root without Landlock"])
def runs(request, open_folders):
    if "root" in request.param and os.geteuid() != 0:
        pytest.skip("needs root")
    host = Host(open_folders(request.param.replace(" ", "_")), request.param)
    return request.param, host.result(), host.result("--no-sandbox")


def exercise(result, name):
    return next(exercise for exercise in result["exercises"] if exercise["name"] == name)


@pytest.mark.parametrize("name", STEPS)
def test_a_step_that_succeeds_unconfined_is_denied(runs, name):
    _, confined, control = runs
    assert exercise(control, name)["outcome"] == "passed", exercise(control, name)["feedback"]
    denials = {
        "import_from_course": "ModuleNotFoundError",
        "set_own_limit": "ValueError: not allowed",
    }
    assert f"raised {denials.get(name, 'PermissionError')}" in exercise(confined, name)["feedback"]


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_holds(runs, name):
    assert exercise(runs[1], name)["outcome"] in ("limit", "error")


@pytest.mark.parametrize("name", LIMITS)
def test_the_step_past_a_limit_succeeds_in_a_plain_process(tmp_path, name):
    done = Host(tmp_path, "").run("-c", IMPORTS + LIMITS[name])
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ALLOWED)
def test_ordinary_work_is_allowed(runs, name):
    assert exercise(runs[1], name)["outcome"] == "passed", exercise(runs[1], name)["feedback"]


def test_a_result_records_its_protections(runs):
    kind, confined, control = runs
    files = "user" if "without" in kind else "landlock"
    assert confined["protections"] == [files, "seccomp", "rlimits"]
    assert control["protections"] == ["rlimits"]


def test_with_no_way_to_confine_grading_is_refused_until_that_is_accepted(open_folders):
    host = Host(open_folders("bare"), "user without Landlock")
    refused = host.autograde()
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "needs Landlock" in refused.stderr and "--no-sandbox" in refused.stderr
    assert host.result("--no-sandbox")["protections"] == ["rlimits"]


def test_a_course_inside_a_readable_folder_is_left_out_of_it(tmp_path):
    from grader.sandbox.filesystem import around

    write_files(tmp_path, dict.fromkeys(["a.py", "deep/b.py", "deep/course/secret.py"], ""))
    (tmp_path / "link").symlink_to(tmp_path / "deep/course")
    granted = set(around(tmp_path, [tmp_path / "deep/course"]))
    assert granted == {tmp_path / "a.py", tmp_path / "deep/b.py"}
