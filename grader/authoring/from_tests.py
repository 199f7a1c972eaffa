"""Read a set from a solution, a starter and pytest or unittest files, which stay as they are."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Literal

from grader.authoring.importing import Draft, read_folder
from grader.authoring.plain_pytest import PlainVerdict, plain_verdicts
from grader.authoring.verify import folder_of
from grader.errors import UserError
from grader.release.settings import Files, imports
from grader.results import tidy
from grader.source.scan import as_text, definitions, mask

Group = Literal["test", "class", "file"]
_TEST_FILES = ("test*.py", "*_test.py", "*_tests.py")
_DEFINES_TESTS = re.compile(rb"^\W*(async\s+)?def test|^class .*Test", re.MULTILINE)


def from_tests(
    name: str,
    solution: Path,
    starter: Path,
    tests: Iterable[Path],
    *,
    public: bool | None = None,
    group: Group = "test",
    pairs: Mapping[str, str] = {},
) -> Draft:
    """`pairs` gives the starter's name for each file of the solution that has another."""
    solution, starter = solution.resolve(), starter.resolve()
    places = [path.resolve() for path in tests]
    if solution == starter:
        raise UserError("--solution and --starter are the same. Students would get the answers.")
    draft = Draft(name)
    started = _without(read_folder(starter), starter, [solution])
    solved = _without(read_folder(solution), solution, [starter])
    suite, test_files, shown = _suite(places, starter, solution, started, solved)
    started = {path: data for path, data in started.items() if path not in suite}
    solved = {path: data for path, data in solved.items() if path not in suite}
    for path in [it for it in started if _is_test_file(it, started[it])]:
        draft.choices.append(f"{path} is given to students, and not run: --tests does not name it.")
    _match(draft, started, solved, suite, pairs)
    # A test may look for a given file beside itself.
    given = {it: data for it, data in draft.starter.items() if not it.endswith(".py")}
    draft.hidden = _mentioned(given, suite.values()) | suite
    public_files = shown if public is None else test_files if public else []
    if public_files:
        hidden = {path: suite[path] for path in test_files if path not in public_files}
        rest = {path: data for path, data in draft.hidden.items() if path not in test_files}
        draft.public = {path: suite[path] for path in public_files}
        draft.public |= _needed(rest, draft.public) if hidden else rest
    draft.choices.append(_visibility(test_files, public_files, public is None))
    _add_exercises(draft, _run(draft, test_files), group)
    return draft


def _without(files: Files, folder: Path, others: list[Path]) -> Files:
    inner = [it for it in others if it.is_relative_to(folder) and it != folder]
    return {k: v for k, v in files.items() if not any(map((folder / k).is_relative_to, inner))}


def _is_test_file(path: str, data: bytes) -> bool:
    name = PurePosixPath(path).name
    return any(fnmatch(name, it) for it in _TEST_FILES) and bool(_DEFINES_TESTS.search(data))


def _suite(
    places: list[Path], starter: Path, solution: Path, started: Files, solved: Files
) -> tuple[Files, list[str], list[str]]:
    """The suite's files, those that hold tests, and those of them that students already had."""
    suite: Files = {}
    test_files, shown = [], []
    code = (started | solved).keys()
    for place in places:
        folder = place if place.is_dir() else place.parent
        found = read_folder(place)
        named = [it for it, data in found.items() if place.is_file() or _is_test_file(it, data)]
        if not named or not all(it.endswith(".py") for it in named):
            raise UserError(
                f"{place} holds no tests. Give --tests a Python file, or a folder with files "
                f"named like {' or '.join(_TEST_FILES[:2])}."
            )
        home = next((it for it in (solution, starter) if folder.is_relative_to(it)), None)
        root = home or (folder.parent if (folder / "__init__.py").is_file() else folder)
        prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
        files = {prefix + path: found[path] for path in named}
        # Outside a folder of tests alone, a file that the starter or solution has is theirs.
        apart = bool(re.search(r"(^|/)test", prefix, re.IGNORECASE))
        beside = {
            prefix + path: data
            for path, data in _without(read_folder(folder), folder, [starter, solution]).items()
            if apart or path.endswith("conftest.py") or prefix + path not in code
        }
        if place.is_dir() and not (starter.is_relative_to(place) or solution.is_relative_to(place)):
            files |= beside
        if (root / "conftest.py").is_file():
            beside["conftest.py"] = (root / "conftest.py").read_bytes()
        for path, data in (files | _needed(beside, files)).items():
            if suite.setdefault(path, data) != data:
                raise UserError(f"Two of the tests' files are called {path}. Rename one.")
        test_files += [prefix + path for path in named]
    # A folder that shows the solution too is not what students got.
    inside = solution.relative_to(starter).parts if solution.is_relative_to(starter) else (".",)
    if any(part.startswith(".") for part in inside):
        shown = [it for it in test_files if suite[it] == started.get(it)]
    return suite, list(dict.fromkeys(test_files)), shown


def _imported(files: Files, by: Files) -> Files:
    """The modules among `files` that those in `by` import."""
    parts = {
        part for path, data in by.items() for it in imports(path, data) for part in it.split(".")
    }
    return {
        path: data
        for path, data in files.items()
        if path.endswith(".py") and PurePosixPath(path.removesuffix("/__init__.py")).stem in parts
    }


def _mentioned(files: Files, texts: Iterable[bytes]) -> Files:
    """Those whose name, or whose folder's name, stands in a string."""
    text = b"\n".join(texts).decode(errors="replace")
    return {
        path: data
        for path, data in files.items()
        if any(re.search(rf"[\"'/]{re.escape(it)}[\"'/]", text) for it in path.split("/")[-2:])
    }


def _used(files: Files, by: Files) -> Files:
    return _imported(files, by) | _mentioned(files, by.values())


def _needed(files: Files, by: Files) -> Files:
    """What `by` uses of `files`, however indirectly."""
    needed = {k: v for k, v in files.items() if k.endswith(("conftest.py", "__init__.py"))}
    while True:
        users = {path: data for path, data in (by | needed).items() if path.endswith(".py")}
        more = _used(files, users)
        if more.keys() <= needed.keys():
            return needed
        needed |= more


def _match(
    draft: Draft, started: Files, solved: Files, suite: Files, pairs: Mapping[str, str]
) -> None:
    """Decide which files students complete, and which of the solution's answers each."""
    for old, new in (pairs or _pair(started, solved, suite)).items():
        if old not in solved:
            raise UserError(f"--pair names {old}, which is not in the solution.")
        solved[new] = solved.pop(old)
        draft.choices.append(f"The solution's {old} is taken as the answer to {new}.")
    code = {path: data for path, data in solved.items() if path.endswith(".py")}
    tested = _used(code, suite)
    changed = [it for it in code if it in started and code[it].split() != started[it].split()]
    absent = [it for it in tested if it not in started]
    draft.modules = changed + absent or [it for it in tested if code[it].strip()]
    if not draft.modules:
        raise UserError(
            "No Python file of the solution answers one of the starter, or is imported by the "
            "tests. Name the two files: --pair SOLUTION_FILE=STARTER_FILE"
        )
    draft.solution = {path: code[path] for path in draft.modules}
    own = {path: data for path, data in solved.items() if path not in started}
    draft.solution |= _needed(own, draft.solution | suite)
    for path in absent:
        unanswered = (it for it in started if it.endswith(".py") and it not in solved)
        fits = [it for it in unanswered if _defined(started[it]) & _defined(code[path])]
        if len(fits) == 1 and fits[0] not in _imported(started, suite):
            started[path] = started.pop(fits[0])
            draft.choices.append(f"The starter's {fits[0]} becomes {path}, which the tests import.")
        else:
            started[path] = b"# YOUR CODE HERE\n" if code[path].strip() else b""
            draft.choices.append(f"The starter has no {path}, so students get an empty one.")
    for path, data in started.items():
        draft.give(path, data)
        if path not in draft.modules and solved.get(path, data).split() != data.split():
            draft.losses.append(f"The solution's {path} is not used: grading has the starter's.")
    if unused := sorted(own.keys() - draft.solution.keys()):
        draft.choices.append(f"Not needed from the solution: {', '.join(unused[:8])}.")


def _pair(started: Files, solved: Files, suite: Files) -> dict[str, str]:
    """A solution's file may have a name of its own, such as `example.py`. One fit is no guess."""
    python = {path: data for path, data in solved.items() if path.endswith(".py")}
    used = _used(python, suite) | _imported(python, python)
    spare = [it for it in python if it not in started and it not in used and python[it].strip()]
    open_files = {k: v for k, v in started.items() if k.endswith(".py") and k not in solved}
    wanted = list(_used(open_files, suite))
    if not (spare and wanted) or any(python.get(it, data) != data for it, data in started.items()):
        return {}
    fits = [
        (old, new)
        for old in spare
        for new in wanted
        if _defined(python[old]) & _defined(started[new])
    ] or [(old, new) for old in spare for new in wanted]
    if len({old for old, _ in fits}) == len({new for _, new in fits}) == len(fits):
        return dict(fits)
    raise UserError(
        f"It is not clear which of the solution's {', '.join(spare)} answers which of the "
        f"starter's {', '.join(wanted)}. Say so, as in: --pair {spare[0]}={wanted[0]}"
    )


def _defined(code: bytes) -> set[str]:
    return {it.name for it in definitions(mask(as_text(code)))}


def _visibility(test_files: list[str], public: list[str], chosen: bool) -> str:
    hidden = [path for path in test_files if path not in public]
    if not public:
        said = "All tests are hidden, so `grade check` only sees that a student's code loads."
        return said + (" --public would give them to students." if chosen else "")
    why = ", as the starter has the same; --hidden would keep them back" if chosen else ""
    rest = f" Hidden: {', '.join(hidden)}." if hidden else ""
    return f"Students get {', '.join(public)} as public checks{why}.{rest}"


def _run(draft: Draft, test_files: list[str]) -> dict[str, PlainVerdict]:
    with folder_of(draft.starter | draft.solution | draft.hidden) as root:
        verdicts = plain_verdicts(root, test_files)
    broken = {k: v for k, v in verdicts.items() if v.outcome == "failed" and "::" not in k}
    if broken or not any(it.outcome == "passed" for it in verdicts.values()):
        reasons = [f"  {test}: {it.reason}" for test, it in (broken or verdicts).items()][:5]
        lines = ["Nothing was imported: under plain pytest the solution does not pass."]
        lines += reasons or ["  pytest finds no test."]
        if any("No module named" in line for line in reasons):
            lines.append("Install it, or name the folders that the tests import from.")
        raise UserError("\n".join(lines))
    return verdicts


def _add_exercises(draft: Draft, verdicts: dict[str, PlainVerdict], group: Group) -> None:
    members: dict[str, dict[str, float]] = {}
    for test, verdict in verdicts.items():
        file, _, rest = test.partition("::")
        function = f"{file}::{rest.partition('[')[0]}"
        if verdict.outcome == "passed":
            parent = function.rpartition("::")[0] if "::" in rest.partition("[")[0] else function
            key = {"test": function, "class": parent, "file": file}[group]
            members.setdefault(key, {})[function] = 1 if verdict.weight is None else verdict.weight
        else:
            draft.skip_tests.append(test)
            how = "skips it" if verdict.outcome == "skipped" else "fails it on the solution"
            draft.losses.append(f"{test} is not run, as plain pytest {how}: {verdict.reason}")
    for test, name in _names(list(members)).items():
        draft.exercises[name] = {"points": tidy(sum(members[test].values())), "tests": [test]}


def _names(tests: list[str]) -> dict[str, str]:
    """For each id, the shortest ending that no other has."""

    def ending(test: str, length: int) -> str:
        parts = re.split(r"(?:\.py)?(?:::|/|$)", test.replace(".py::", "::").removesuffix(".py"))
        return re.sub(r"[^\w-]", "_", "-".join([it for it in parts if it][-length:]))

    names: dict[str, str] = {}
    for length in range(1, 10):
        counts = Counter(ending(test, length) for test in tests)
        names = {it: ending(it, length) for it in tests if counts[ending(it, length)] == 1} | names
    return {it: names.get(it, f"{ending(it, 1)}-{at}") for at, it in enumerate(tests, 1)}
