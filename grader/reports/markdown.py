"""Untrusted Markdown with maths, as HTML that loads nothing and links nowhere."""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.reports.maths import MAX_FORMULA, mathml
from grader.text import printable

MAX_TYPESET = 30_000
_MAX_PICTURES = 20

# Without these rules, a link's address stays in sight as text.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["link", "image", "autolink", "reference"])
    .use(
        dollarmath_plugin,
        allow_labels=False,
        allow_blank_lines=False,
        double_inline=True,
        renderer=lambda tex, options: mathml(tex, options["display_mode"]),
    )
)
_PICTURE = re.compile(r"!\[[^\[\]]*\]\((data:image/(?:png|jpeg|gif|webp);base64,[\w+/=]*)\)", re.A)
# It stops at the next opening, so that a run of unclosed ones is not quadratic.
_BODY = rf"(?:\\[^(\[]|[^\\]){{1,{MAX_FORMULA}}}?"
_CODE_OR_MATHS = re.compile(
    rf"""```.*?(?:```|\Z) | `[^`\n]*` | \\[\\$]
    | \$\$(?P<dollars>{_BODY})\$\$
    | \$(?:\\.|[^\\$\n])+\$
    | \\\[(?P<brackets>{_BODY})\\\]
    | \\\((?P<inline>{_BODY})\\\)
    | (?P<bare>\\begin\{{(?P<name>[a-z]+\*?)\}}{_BODY}\\end\{{(?P=name)\}})""",
    re.VERBOSE | re.DOTALL,
)
_LINE_END = re.compile(r"(?:(?<!\\)%[^\n]*)?\n(?:> )*")


def _in_dollars(found: re.Match[str]) -> str:
    """On one line, since a formula's line that starts with + or - would open a list."""
    tex = found["dollars"] or found["brackets"] or found["bare"] or found["inline"]
    if not tex:
        return found[0]
    fence = "$" if found["inline"] else "$$"
    return fence + _LINE_END.sub(" ", tex) + fence


def markdown(text: str) -> Markup:
    """Very long text is shown whole, but as typed. Pictures pasted into the text are kept."""
    parts = _PICTURE.split(printable(text), _MAX_PICTURES)
    typeset = sum(map(len, parts[::2])) <= MAX_TYPESET
    html = []
    for index, part in enumerate(parts):
        if index % 2:
            html.append(Markup('<img src="{}" alt="A pasted picture">').format(part))
        elif typeset:
            html.append(Markup(_PARSER.render(_CODE_OR_MATHS.sub(_in_dollars, part))))
        else:
            html.append(Markup("<pre>{}</pre>").format(part))
    return Markup().join(html)
