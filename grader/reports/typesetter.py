"""A program that runs MathJax in V8, where it can reach no file and no socket.

It answers each line of JSON with one. It is a process of its own, because V8 ends its whole
process when it cannot have the memory that it wants.
"""

import sys
from importlib.resources import files

_COMPONENTS = "loader core adaptors/liteDOM input/tex-full output/svg output/svg/fonts/tex".split()
_MEMORY = 2**28
READY = "ready\n"


def main(seconds: float) -> None:
    from py_mini_racer import JSEvalException, MiniRacer

    with MiniRacer() as engine:
        engine.set_hard_memory_limit(_MEMORY)
        engine.eval("var global = globalThis")
        scripts = [files("mathjax") / "static/mathjax/es5" / f"{name}.js" for name in _COMPONENTS]
        for script in (*scripts, files("grader.reports") / "static/typeset.js"):
            engine.eval(script.read_text(encoding="utf-8") + "\n;null")
        print(READY, end="", flush=True)
        for line in sys.stdin:
            try:
                reply = engine.eval(f"JSON.stringify(typeset({line}))", timeout_sec=seconds)
            except JSEvalException:
                return  # It was stopped at a limit, and may be in any state.
            print(reply, flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
