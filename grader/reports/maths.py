"""TeX to SVG, by MathJax as in JupyterLab. A page then needs no script, font or network.

Run as a program, this is the typesetter: MathJax in V8, where it can reach no file and no socket.
It is a process of its own, because V8 ends its whole process when it cannot have the memory that
it wants.
"""

import atexit
import json
import logging
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from markupsafe import Markup

from grader.text import one_line, shorten

MAX_FORMULA = 4_000
_SECONDS = 5.0  # A few macros that use each other can expand to billions of symbols.
_COMPONENTS = "loader core adaptors/liteDOM input/tex-full output/svg output/svg/fonts/tex".split()
_MEMORY = 2**28
_READY = "ready\n"
_ONE_AT_A_TIME = threading.Lock()
_PICTURE = Markup(
    '<span class="math {look}"><svg role="img" aria-label="{typed}" viewBox="{box}" '
    'width="{width}ex" height="{height}ex" style="vertical-align:{drop}ex;--width:{width}ex">'
    "{body}</svg>{labels}</span>"
)


class Formula(NamedTuple):
    """Some maths in a text."""

    typed: str
    tex: str
    """Without its dollar signs or brackets."""
    display: bool


@cache
def _typesetter() -> subprocess.Popen[str] | None:
    """None if it cannot start on this machine."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", __name__, str(_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    atexit.register(_stop, process)
    assert process.stdout
    said = []
    for line in process.stdout:
        if line == _READY:
            return process
        said.append(line)
    reason = next((it for it in said if "fatal" in it.lower()), "".join(said[-1:]))
    logging.getLogger(__name__).warning(
        "Formulas are shown as typed, because the typesetter could not start: %s\nIt needs the "
        "`staff` extra, and no limit on virtual memory (`ulimit -v unlimited`).",
        shorten(one_line(reason), 200),
    )
    return None


def _stop(process: subprocess.Popen[str]) -> None:
    with suppress(OSError), process:
        process.kill()


def _drawn(formulas: Sequence[Formula]) -> Any:
    if process := _typesetter():
        assert process.stdin and process.stdout
        try:
            print(json.dumps([it[1:] for it in formulas]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())
        except (OSError, ValueError):
            _stop(process)
            _typesetter.cache_clear()
    return [None] * len(formulas), ""


def typeset(formulas: Sequence[Formula]) -> tuple[list[Markup], Markup]:
    """The HTML of one text's formulas, and of the letters that they share.

    A formula is shown as typed if it cannot be typeset, or if that would hide any of it.
    """
    if not formulas:
        return [], Markup()
    with _ONE_AT_A_TIME:
        pictures, letters = _drawn(formulas)
    shown = [
        _PICTURE.format(
            **picture | {"body": Markup(picture["body"])},
            typed=formula.tex,
            look="display" if formula.display else "inline",
        )
        if picture
        else Markup('<code class="tex" title="Shown as typed">{}</code>').format(formula.typed)
        for formula, picture in zip(formulas, pictures, strict=True)
    ]
    return shown, Markup(letters and f'<svg class="letters"><defs>{letters}</defs></svg>')


def _serve(seconds: float) -> None:
    """Answer each line of JSON with one."""
    from py_mini_racer import JSEvalException, MiniRacer

    with MiniRacer() as engine:
        engine.set_hard_memory_limit(_MEMORY)
        engine.eval("var global = globalThis")
        scripts = [files("mathjax") / "static/mathjax/es5" / f"{name}.js" for name in _COMPONENTS]
        for script in (*scripts, files("grader.reports") / "static/typeset.js"):
            engine.eval(script.read_text(encoding="utf-8") + "\n;null")
        print(_READY, end="", flush=True)
        for line in sys.stdin:
            try:
                reply = engine.eval(f"JSON.stringify(typeset({line}))", timeout_sec=seconds)
            except JSEvalException:
                return  # It was stopped at a limit, and may be in any state.
            print(reply, flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
