"""Fill in a template, as one self-contained page that may load and run nothing else."""

import re
from base64 import b64encode
from functools import cache, lru_cache, partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from textwrap import dedent

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.gradebook import Grade, Gradebook
from grader.reports.markdown import markdown
from grader.results import tidy
from grader.saving import replacing
from grader.text import counted, printable

_HERE = Path(__file__).parent
_PASTED = re.compile(r"data:image/\w+;base64,[\w+/=]{200,}")
_TICKED = re.compile(r"`([^`\n]+)`")


def _shown(value: object) -> object:
    if isinstance(value, float):
        return tidy(value)
    return printable(value) if type(value) is str else value


@lru_cache(maxsize=1024)  # Every student's page has the same claims.
def _with_code(text: str) -> Markup:
    """Plain text, in which only `names in backticks` are set apart."""
    return Markup(_TICKED.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _passages(text: str) -> list[tuple[bool, str]]:
    """Runs of lines, each with whether it is indented."""
    runs = groupby(text.split("\n") if text else (), key=lambda line: line.startswith(" "))
    return [(indented, dedent("\n".join(lines))) for indented, lines in runs]


_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    markdown=markdown,
    without_pictures=partial(_PASTED.sub, "data:..."),
    with_code=_with_code,
    passages=_passages,
    counted=counted,
    tidy=tidy,
)


def _static(name: str) -> str:
    path = _HERE / "static" / name
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


@cache
def assets(name: str, served: bool) -> dict[str, str]:
    """The common `style` with the page's own, any `script`, and a `policy` to allow only those."""
    style = "".join(_static(f"{it}.css") for it in ("page", "served" if served else "", name))
    script, own = _static(f"{name}.js"), "'self'" if served else "'none'"
    rules = [
        "default-src 'none'; base-uri 'none'",
        # A formula's place on its line is set by an attribute.
        f"style-src {_source(style)}; style-src-attr 'unsafe-inline'",
        f"img-src data: {own * served}; form-action {own}; frame-src {own}; connect-src {own}",
        *([f"script-src {_source(script)}"] if script else []),
    ]
    return {"style": Markup(style), "script": Markup(script), "policy": "; ".join(rules)}


def render(page: str, /, served: bool = False, **values: object) -> str:
    """A page that is `served` may talk to its server. Any other stands alone."""
    return _TEMPLATES.get_template(f"{page}.html").render(**assets(page, served), **values)


def attached(book: Gradebook, grade: Grade) -> dict[str, bytes]:
    """The hand-in is read again only if an answer links to a file."""
    if grade.attempt and any("attachment:" in it.text for it in grade.answers.values()):
        return book.submission(grade.attempt).attachments
    return {}


def save(path: Path, page: str) -> None:
    """Private, and whole or not at all. It can be made again, so this waits for no disk."""
    with replacing(path, 0o600) as draft:
        draft.write_text(page, encoding="utf-8")
