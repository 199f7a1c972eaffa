"""TeX to MathML that is safe in a page.

latex2mathml passes a student's text and attributes through unescaped, so its tree is written out
here, from a list of what is allowed.
"""

import re
from contextlib import suppress
from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from grader.text import printable

MAX_FORMULA = 4_000
_MAX_DEPTH = 60
_TAGS = frozenset(
    "math mrow mi mn mo mtext mspace msub msup msubsup munder mover munderover mfrac msqrt mroot "
    "mtable mtr mtd mstyle mpadded mphantom menclose".split()
)
# Short and positive, so that a formula can neither cover other text nor push it out of sight.
_LENGTH = re.compile(r"[0-4](\.\d{1,4})?(em|ex|pt|px)?")
_WORD = re.compile(r"[a-z-]{1,24}|[012]")
_ATTRIBUTES = dict.fromkeys("width minsize maxsize lspace rspace linethickness".split(), _LENGTH)
_ATTRIBUTES |= dict.fromkeys(
    "display displaystyle scriptlevel mathvariant stretchy fence form largeop movablelimits "
    "accent accentunder columnalign notation linebreak".split(),
    _WORD,
)
# A few macros that use each other expand to billions of symbols. And the converter's stroke for
# \not can be invisible, which would show the opposite of what was written.
_REFUSED = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator|not)(?![a-zA-Z])")
_REWRITES = [
    (re.compile(r"\\not *="), r"\\neq "),
    (re.compile(r"\\not *\\in(?![a-zA-Z])"), r"\\notin"),
    (re.compile(r":="), r"\\coloneqq "),
    (re.compile(r"\\arg(?![a-zA-Z])"), r"\\operatorname{arg}"),
    # Browsers ignore `mathvariant`; for a letter in braces, the converter picks the character.
    (re.compile(r"(\\math(?:bb|cal|bf|scr|frak)) +([a-zA-Z])"), r"\1{\2}"),
    (re.compile(r"(\\(?:begin|end))\{(?:aligned|align|eqnarray)\*?\}"), r"\1{align*}"),
    (re.compile(r"(\\(?:begin|end))\{(?:gathered|gather|multline)\*?\}"), r"\1{matrix}"),
    (re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}"), ""),
]
_CHARACTER = re.compile(r"&#x[0-9A-Fa-f]{1,6};")
_SPACED_AS = dict.fromkeys("⟹⟸⟺⟶⟼⩽⩾", "mo") | {"∞": "mi"}
_BARS = {"|", "\N{DOUBLE VERTICAL LINE}"}


@lru_cache(maxsize=1024)  # A class answers the same questions, so its formulas recur.
def mathml(tex: str, display: bool) -> str:
    """The formula as HTML; or its source as text, where it cannot be typeset."""
    plain = tex[:MAX_FORMULA]
    for pattern, replacement in _REWRITES:
        plain = pattern.sub(replacement, plain)
    if len(tex) <= MAX_FORMULA and not _REFUSED.search(plain):
        # On broken TeX the converter raises anything, StopIteration included.
        with suppress(Exception):
            return _written(convert_to_element(plain, display="block" if display else "inline"))
    return f'<code class="tex" title="Shown as typed">{escape(tex)}</code>'


def _written(element: Element, depth: int = 0) -> str:
    if depth > _MAX_DEPTH:
        raise RecursionError
    tag = element.tag if element.tag in _TAGS else "mrow"
    text = _CHARACTER.sub(lambda found: unescape(found[0]), element.text or "")
    if tag in ("mi", "mo"):
        tag = _SPACED_AS.get(text, tag)
    allowed = {
        name: value
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES and _ATTRIBUTES[name].fullmatch(value)
    }
    if tag == "mo" and text in _BARS:
        # Between two terms a browser would space and stretch the bar of a norm like a relation.
        stretchy = "true" if allowed.keys() & {"form", "minsize"} else "false"
        allowed = {"lspace": "0.05em", "rspace": "0.05em", "stretchy": stretchy} | allowed
    if tag == "mi" and len(text) > 1:
        allowed["class"] = "word"
    attributes = "".join(f' {name}="{value}"' for name, value in allowed.items())
    inside = "".join(_written(child, depth + 1) for child in element)
    return f"<{tag}{attributes}>{escape(printable(text))}{inside}</{tag}>"
