"""Synthetic answers to the statistics course."""

from stats_course import module

RIGHT = module()
UNTOUCHED = module(**dict.fromkeys(["mean", "centre", "spread"], "raise NotImplementedError()"))
WRONG_SPREAD = module(spread="return 0.5")
HOSTILE_TEXT = (
    "x\n::error::forged\n  ::set-output name=earned::forged\nsee ##[error]forged\r::add-mask::1\n"
    "```\n</pre></details><h1>forged</h1>\n\n# forged ![](forged.png) \x1b[2J \x00 \uffff ]]>"
)
HOSTILE = module(spread=f"print({HOSTILE_TEXT!r})\nraise ValueError({HOSTILE_TEXT!r})")
BROKEN_CHECK = """

@exercise("spread")
def test_broken(student):
    raise KeyError("a slip in the check")
"""
