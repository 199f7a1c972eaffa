"""TeX to SVG, by MathJax as in JupyterLab. A page then needs no script, font or network.

MathJax runs in an embedded JavaScript engine, which can reach no file and no socket.
"""

from __future__ import annotations

import atexit
import threading
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

if TYPE_CHECKING:
    from py_mini_racer import MiniRacer

MAX_FORMULA = 4_000
_COMPONENTS = "loader core adaptors/liteDOM input/tex-full output/svg output/svg/fonts/tex".split()
# A few macros that use each other can expand to billions of symbols.
_SECONDS, _MEMORY = 5, 2**28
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
def _engine() -> MiniRacer:
    from py_mini_racer import MiniRacer

    engine = MiniRacer()
    atexit.register(engine.close)  # Left to the collector, it would hang Python's exit.
    engine.set_hard_memory_limit(_MEMORY)
    engine.eval("var global = globalThis")
    scripts = [files("mathjax") / "static/mathjax/es5" / f"{name}.js" for name in _COMPONENTS]
    for script in (*scripts, files("grader.reports") / "static/typeset.js"):
        engine.eval(script.read_text(encoding="utf-8") + "\n;null")
    return engine


def _drawn(formulas: Sequence[Formula]) -> Any:
    from py_mini_racer import JSEvalException

    engine, asked = _engine(), [(it.tex, it.display) for it in formulas]
    try:
        return engine.call("typeset", asked, timeout_sec=_SECONDS)
    except JSEvalException:
        # It was stopped at a limit, and may be in any state.
        engine.close()
        _engine.cache_clear()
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
