"""The rule that picks what is graded, and the words that tell what was passed over."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from grader.intake.candidates import Candidate, Survey, as_module, named_for
from grader.intake.files import Files, Unreadable
from grader.intake.names import folder_of, in_package, is_named, listed, name_rank, shown
from grader.intake.starter import Progress, Starter, aligned
from grader.source.notebook import Cell
from grader.source.scan import CELL_HEADER, cell_place, conflict_line

RULE = (
    "the proper name if that file has an answer, then most exercises answered, a module before "
    "a notebook, the outer folder, and the highest copy number"
)


@dataclass(frozen=True)
class Choice:
    """The files that are graded."""

    by_module: dict[str, Candidate]
    lent: dict[str, Candidate] = field(default_factory=dict)
    """For each exercise that is taken from some other file, that file."""

    @property
    def files(self) -> list[Candidate]:
        return list(
            {it.path: it for it in (*self.by_module.values(), *self.lent.values())}.values()
        )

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

    @property
    def root(self) -> str:
        """The folder of the hand-in that is the student's working folder."""
        for module, candidate in self.by_module.items():
            package = folder_of(module) if in_package(candidate.path, module) else ""
            return folder_of(candidate.path).removesuffix(package)
        return ""

    def imports(self, candidate: Candidate) -> bool:
        """Whether the file is a helper of those chosen, although it defines an exercise."""
        return any(candidate.path in it.imports for it in self.files)


def choose(found: Survey, starter: Starter) -> Choice:
    """The best file for each module or the best notebook, and others for what those leave out."""
    ours = starter.set
    # Of equals `max` takes the first, so this order settles the last ties.
    ordered = sorted(found.candidates, key=lambda it: it.path)
    scripts = [it for it in ordered if not it.is_notebook]
    modules = Choice({it: file for it in starter.modules if (file := _best(scripts, it, starter))})
    notebooks = [it for it in ordered if it.is_notebook]
    notebooks.sort(key=lambda it: name_rank(it.path, ours.notebook_file), reverse=True)
    options = [modules] if modules.files else []
    options += [Choice({starter.modules[0]: notebook}) for notebook in notebooks]

    def rank(option: Choice) -> tuple[bool, list[int], bool, bool]:
        progress = option.progress.values()
        named = [named_for(path, ours) for path in option.paths]
        proper = any(named) and Progress.ANSWERED in progress
        return proper, _work_done(progress), bool(progress), all(named)

    best = max(options, key=rank, default=Choice({}))
    if best.files and best.files[0].is_notebook and _adds_to(best.files[0], modules, starter):
        # The modules then keep their names, under which the notebook may import them.
        notebook, theirs = best.files[0], modules.progress
        worked = (
            name for name, it in notebook.progress.items() if it and it >= theirs.get(name, 0)
        )
        best = replace(modules, lent=dict.fromkeys(worked, notebook))
    lenders = [it for it in ordered if not best.imports(it)]
    lenders.sort(key=lambda it: (named_for(it.path, ours), _work_done(it.progress.values())))
    progress, lent = best.progress, dict(best.lent)
    for name in starter.by_name if len(ordered) > len(best.files) else ():
        for lender in (it for it in lenders if progress.get(name, 0) < Progress.CONSTANT):
            enough = Progress.CONSTANT if named_for(lender.path, ours) else Progress.ANSWERED
            if lender.progress.get(name, 0) >= enough:
                lent[name] = lender
    return Choice(best.by_module | _own_notebooks(found, starter), lent)


def _adds_to(notebook: Candidate, modules: Choice, starter: Starter) -> bool:
    """Whether the modules hold an answer that the notebook lacks, or a helper that it imports."""
    theirs = notebook.progress
    if any(it >= Progress.CONSTANT > theirs.get(name, 0) for name, it in modules.progress.items()):
        return all(named_for(path, starter.set) for path in modules.paths)
    imported = (it for it in modules.files if it.path in notebook.imports)
    return any(it.defined - starter.homes.keys() - notebook.defined for it in imported)


def _best(scripts: list[Candidate], module: str, starter: Starter) -> Candidate | None:
    def share(script: Candidate) -> list[Progress]:
        homes, only = starter.homes, len(starter.modules) == 1
        at_home = (name for name in script.progress if only or homes.get(name, module) == module)
        return [script.progress[name] for name in at_home]

    def named(script: Candidate) -> bool:
        # Several packages may each have a file of this name.
        namesakes = sum(is_named(script.path, it) for it in starter.modules)
        unsure = namesakes > 1 or module.endswith("__init__.py")
        return is_named(script.path, module) and (not unsure or in_package(script.path, module))

    def rank(script: Candidate) -> tuple[object, ...]:
        answered = Progress.ANSWERED in share(script) or (starter.free_form and script.touched)
        work = _work_done(share(script))
        return named(script) and answered, work, script.touched, name_rank(script.path, module)

    lone_script = len(starter.modules) == 1 and not starter.tracked
    return max(
        [it for it in scripts if share(it) or named(it) or lone_script], key=rank, default=None
    )


def _own_notebooks(found: Survey, starter: Starter) -> dict[str, Candidate]:
    """The work in each of the author's notebooks. What cannot be read is noted in `found`."""
    chosen = {}
    for name, path in _paths_of_notebooks(found.notebooks, starter).items():
        cells = aligned(found.notebooks[path], starter.notebooks[name])
        try:
            notebook = as_module(path, cells, starter)
        except Unreadable as cause:
            found.unreadable.append(f"{shown(path)} cannot be read: {cause}")
            continue
        touched = any(it.cell.source != (it.released.source if it.released else "") for it in cells)
        text = notebook.text or f"{CELL_HEADER.format(1)}\n"
        chosen[name] = replace(notebook, text=text, touched=touched)
    return chosen


def _paths_of_notebooks(found: dict[str, list[Cell]], starter: Starter) -> dict[str, str]:
    """For each of the author's notebooks, the handed-in file: by its name, or else by its cells."""

    def rank(path: str, name: str) -> tuple[bool, int, tuple[object, ...]]:
        release = {it.grade_id: it for it in starter.notebooks[name] if it.tags.get("solution")}
        given = {it.source for it in starter.notebooks[name]}
        answers = [it for it in found[path] if it.grade_id in release and it.source not in given]
        worked = any(it.source.strip() and it.source not in given for it in found[path])
        return is_named(path, name) and worked, len(answers), name_rank(path, name)

    def home(path: str) -> str | None:
        if named := [name for name in starter.notebooks if is_named(path, name)]:
            return max(named, key=lambda name: (in_package(path, name), len(name)))
        texts, ids = {it.source for it in found[path]}, {it.grade_id for it in found[path]} - {None}
        likeness = {
            name: sum(it.grade_id in ids or it.source in texts for it in cells) / (len(cells) or 1)
            for name, cells in starter.notebooks.items()
        }
        best = max(likeness, key=likeness.__getitem__)
        return best if likeness[best] >= 0.5 else None

    homes = {path: home(path) for path in sorted(found)} if starter.notebooks else {}
    chosen = {}
    for name in starter.notebooks:
        if paths := [path for path in homes if homes[path] == name]:
            chosen[name] = max((rank(path, name), path) for path in paths)[1]
    return chosen


def places_in_notebooks(choice: Choice, starter: Starter) -> dict[str, tuple[str, int]]:
    """For each exercise in the author's notebooks, its file and the line below its cell."""
    ours, places = starter.set, {}
    for exercise in ours.exercises.values() if ours.notebooks else ():
        file = exercise.file or ("" if starter.modules else _home(exercise.name, starter))
        if file in ours.notebooks and (notebook := choice.by_module.get(file)):
            last = notebook.text.count("\n") + 2
            places[exercise.name] = file, notebook.ends.get(exercise.cell, last)
        elif file in ours.notebooks:
            places[exercise.name] = file, 1
    return places


def _home(name: str, starter: Starter) -> str:
    """The first of the author's notebooks whose code has a name, for want of a `file`."""
    word, notebooks = re.compile(rf"\b{re.escape(name)}\b"), starter.notebooks
    homes = (it for it, cells in notebooks.items() if any(word.search(c.source) for c in cells))
    return next(homes, starter.set.notebooks[0])


def _work_done(progress: Iterable[Progress]) -> list[int]:
    levels = list(progress)
    return [levels.count(it) for it in (Progress.ANSWERED, Progress.CONSTANT, Progress.STARTED)]


def find_problem(files: Files, found: Survey, choice: Choice, starter: Starter) -> str | None:
    """Why there is no code to grade, if there is none."""
    ours = starter.set
    if choice.touched:
        return None
    if files.refusal:
        return files.refusal
    # Beside an untouched starter, the file that cannot be read is the work.
    if found.unreadable:
        return " ".join(found.unreadable[:3])
    if any(it.text.strip() or it.stranded for it in choice.files):
        return None
    if choice.files:
        cause = f"{listed(choice.paths)} holds no code. Was it saved?"
    elif found.misplaced:
        path, owner = next(iter(found.misplaced.items()))
        cause = f"Wrong problem set: {shown(path)} is work for {owner}, not {ours.name}."
    elif files.contents:
        cause = f"No code for {ours.name} is in {listed(list(files.contents))}."
    else:
        cause = "The submission is empty."
    wanted = " and ".join(map(shown, ours.modules))
    wanted += f" or {shown(ours.notebook_file)}" if ours.gets_notebook else ""
    return " ".join((cause, *files.notes, f"Hand in {wanted}, as it is or in a .zip."))


def code_remarks(found: Survey, choice: Choice, starter: Starter) -> Iterator[str]:
    main = Choice(choice.by_module)
    graded, progress = listed(main.paths), choice.progress
    yield from found.unreadable
    for candidate in choice.files:
        yield from _conflict(candidate)
    if choice.files and starter.by_name and not progress:
        yield f"{graded} defines none of the exercises of {starter.set.name}."
    if not any(it.is_notebook for it in choice.files):
        absent = (it for it in starter.modules if it not in choice.by_module)
        yield from (f"{shown(it)} was not handed in." for it in absent if starter.texts[it].strip())
    for lender in {it.path: it for it in choice.lent.values()}.values():
        names = [name for name, it in choice.lent.items() if it is lender]
        yield f"Graded {listed(names)} from {shown(lender.path)}, and the rest from {graded}."
    if rivals := [it.path for it in found.candidates if _is_rival(it, choice)]:
        yield f"Graded {graded}, not {listed(rivals)}. The rule: {RULE}."
    for candidate in found.candidates:
        path = shown(candidate.path)
        work = (pair for pair in candidate.progress.items() if pair[1] != Progress.CONSTANT)
        if lost := [name for name, it in work if it > progress.get(name, 0)]:
            yield f"The work on {listed(lost)} in {path} was not graded. Copy it into {graded}."
        for name, cell in candidate.stranded.items():
            if progress.get(name, 0) < Progress.CONSTANT:
                yield (
                    f"The answer to `{name}` in cell {cell} of {path} was not graded: that cell "
                    "is Markdown, raw or another language. Make it a Python code cell."
                )
    absent = (it for it in starter.set.notebooks if it not in choice.by_module)
    yield from (f"{shown(it)} was not handed in." for it in absent)


def _is_rival(candidate: Candidate, choice: Choice) -> bool:
    """Neither a copy or helper of what is graded, nor the release's other form lying unused."""
    if not candidate.progress or any(candidate.text == it.text for it in choice.files):
        return False
    same_form = any(it.touched and it.is_notebook == candidate.is_notebook for it in choice.files)
    answered = Progress.ANSWERED in candidate.progress.values()
    return (answered or same_form) and not choice.imports(candidate)


def _conflict(candidate: Candidate) -> Iterator[str]:
    line = conflict_line(candidate.text)
    if line is None:
        return
    where = (
        f"cell {cell_place(candidate.text, line)[0]}" if candidate.is_notebook else f"line {line}"
    )
    yield (
        f"{shown(candidate.path)} has merge-conflict markers, the first at {where}, and code with "
        "them in it cannot run. Keep one side of each conflict, and delete the markers."
    )
