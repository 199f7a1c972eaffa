"""Draw a lesson's picture cells with the student's own functions."""

import ast
import base64
import html
import importlib
import io
import linecache
import os
import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from itertools import count
from typing import Any, NamedTuple

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.release.readme import PICTURE, title
from grader.source.notebook import read_notebook
from grader.student.folder import allow_run_magic, code_cells, released_cells, select_work
from grader.text import printable, shorten

_numbers = count(1)
_PAGE = """\
<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font: 1rem/1.5 system-ui, sans-serif; max-width: 60rem; margin: auto; padding: 1rem }}
img {{ max-width: 100% }} pre {{ overflow-x: auto }} summary {{ color: #555 }}
.note {{ background: #fff6d9; padding: .6rem 1rem; white-space: pre-wrap }}
</style>
<h1>{title}</h1>
<p>Your own functions drew these. After a change, run <code>grade pictures</code> again.</p>
{body}
</html>
"""


class Drawing(NamedTuple):
    """What one picture cell shows."""

    printed: str
    views: list[dict[str, str]]
    """Each is one thing to show, by MIME type, as a notebook stores it."""
    note: str = ""
    """Why there is no picture yet."""


def draw(code: str, names: dict[str, Any], exercises: Collection[str]) -> Drawing:
    """Run a picture cell on a copy of `names`, so that it can replace none of them."""
    file, printed, before = f"<picture {next(_numbers)}>", io.StringIO(), _open_figures()
    linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
    try:
        with redirect_stdout(printed):
            value = _run(code, file, dict(names))
            shown = [it for it in _open_figures() if it not in before]
            value = getattr(value, "figure", value) if hasattr(value, "get_figure") else value
            shown += [value] if value is not None and not any(value is it for it in shown) else []
            return Drawing(printed.getvalue(), [_view(it) for it in shown])
    except (Exception, SystemExit) as error:
        return Drawing(printed.getvalue(), [], printable(_note(error, names, exercises)))
    finally:
        for figure in _open_figures():
            if figure not in before:
                sys.modules["matplotlib.pyplot"].close(figure)


def _run(code: str, file: str, names: dict[str, Any]) -> object:
    """The value of the last expression, as in a notebook."""
    tree = ast.parse(code, file)
    last = tree.body[-1] if tree.body and not code.rstrip().endswith(";") else None
    if not isinstance(last, ast.Expr):
        exec(compile(tree, file, "exec"), names)
        return None
    exec(compile(ast.Module(tree.body[:-1], []), file, "exec"), names)
    return eval(compile(ast.Expression(last.value), file, "eval"), names)


def _open_figures() -> list[Any]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []


def _view(value: Any) -> dict[str, str]:
    view, png = {"text/plain": repr(value)}, None
    if hasattr(value, "savefig"):
        value.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
        png = buffer.getvalue()
    elif hasattr(value, "_repr_png_"):
        png = value._repr_png_()
    if png:
        view["image/png"] = png if isinstance(png, str) else base64.b64encode(png).decode()
    if hasattr(value, "_repr_html_") and (markup := value._repr_html_()):
        view["text/html"] = markup
    return view


def _note(error: BaseException, names: dict[str, Any], exercises: Collection[str]) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    inside = (frame.f_code.co_qualname.partition(".")[0] for frame, _ in reversed(frames))
    exercise = next((name for name in inside if name in exercises), None)
    missing = error.name if isinstance(error, NameError) else None
    if isinstance(error, NotImplementedError) or (missing in exercises and missing not in names):
        wanted = f"`{missing or exercise}`" if missing or exercise else "the exercise"
        return f"No picture yet: your own code draws it. Solve {wanted}, then run this again."
    places = [
        line
        for frame, number in frames
        if frame.f_globals.get("__name__") == names.get("__name__")
        or frame.f_code.co_name in exercises
        if (line := linecache.getline(frame.f_code.co_filename, number).strip())
    ]
    what = shorten(f"{type(error).__name__}: {error}", 300)
    where = f"\nIt arose at: {shorten(places[-1], 200)}" if places else ""
    if exercise:
        return f"No picture yet: `{exercise}` raised {what}{where}\nIts check can tell you more."
    return f"No picture yet. {what}{where}\nSee that the exercises before it pass their checks."


def pictures_page(course: Course, problem_set: ProblemSet) -> tuple[str, list[Drawing]]:
    """The lesson's pictures as one web page. It runs the saved work in this process."""
    cells = list(_picture_cells(course, problem_set))
    if not cells:
        raise UserError(f"The lesson of {problem_set.name} has no picture for your code to draw.")
    os.environ["MPLBACKEND"] = "Agg"
    names, problems = _load(course, problem_set)
    body = [f'<p class="note">{html.escape(printable(it))}</p>' for it in problems]
    drawings, last = [], ""
    for heading, code in cells:
        drawings.append(drawing := draw(code, names, problem_set.exercises))
        body += [f"<h2>{html.escape(heading)}</h2>"] * (heading != last)
        body += _markup(drawing, last := heading)
        body.append(f"<details><summary>Code</summary><pre>{html.escape(code)}</pre></details>")
    return _PAGE.format(title=html.escape(title(problem_set)), body="\n".join(body)), drawings


def _picture_cells(course: Course, problem_set: ProblemSet) -> Iterator[tuple[str, str]]:
    """The code of each, with the heading that it is under. Students have no Markdown parser."""
    if not problem_set.gets_notebook:
        return
    if course.student_copy:
        cells = released_cells(course, problem_set)
    else:
        from grader.release.notebook import notebook_bytes, source_notebook

        cells = read_notebook(notebook_bytes(source_notebook(course, problem_set))).cells
    heading = ""
    for cell in cells:
        first, _, rest = cell.source.partition("\n")
        if first == PICTURE:
            yield heading, rest
        elif str(cell.grade_id).startswith("lesson") and first.startswith("#"):
            heading = first.lstrip("# ")


def _load(course: Course, problem_set: ProblemSet) -> tuple[dict[str, Any], list[str]]:
    """The names that the saved work defines, and what went wrong on the way."""
    work, folder = select_work(course, problem_set), course.starter_dir(problem_set)
    if work.problem:
        raise UserError(work.problem)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    names: dict[str, Any] = {"__name__": "work"}
    allow_run_magic(names, folder)
    problems = []
    for module, origin in work.origins.items():
        for code in [None] if origin == module else code_cells(work.sources[module]):
            try:
                with redirect_stdout(io.StringIO()):
                    if code is None:
                        names |= vars(importlib.import_module(module.removesuffix(".py")))
                    else:
                        exec(compile(code, origin, "exec"), names)
            except (Exception, SystemExit) as error:
                failure = f"{origin} stopped with {type(error).__name__}: {error}"
                if code is None:
                    raise UserError(f"{failure}. Mend that first.") from None
                problems.append(failure)
    return names, problems


def _markup(drawing: Drawing, heading: str) -> Iterator[str]:
    if drawing.printed:
        yield f"<pre>{html.escape(printable(drawing.printed))}</pre>"
    for view in drawing.views:
        if "text/html" in view:
            yield view["text/html"]
        elif "image/png" in view:
            source = f"data:image/png;base64,{view['image/png']}"
            yield f'<img alt="{html.escape(heading)}" src="{source}">'
        else:
            yield f"<pre>{html.escape(view['text/plain'])}</pre>"
    if drawing.note:
        yield f'<p class="note">{html.escape(drawing.note)}</p>'
