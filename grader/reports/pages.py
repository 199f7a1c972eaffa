"""Fill in a template, as one self-contained page that may load and run nothing else."""

import re
from base64 import b64encode
from functools import cache, lru_cache, partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.reports.attachments import without_file_names
from grader.reports.markdown import markdown
from grader.results import tidy
from grader.saving import replacing
from grader.text import counted, printable

_HERE = Path(__file__).parent
_PASTED = re.compile(r"data:image/\w+;base64,[\w+/=]{200,}")
_TICKED = re.compile(r"`([^`\n]+)`")


class Assets(NamedTuple):
    """A page's style and script, and the policy that allows only those."""

    style: Markup
    script: Markup
    policy: str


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
    without_file_names=without_file_names,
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
def _assets(name: str, served: bool) -> Assets:
    """The common style, and the page's own style and script if it has any."""
    style = "".join(_static(f"{it}.css") for it in ("page", "served" if served else "", name))
    script, own = _static(f"{name}.js"), "'self'" if served else "'none'"
    rules = [
        "default-src 'none'; base-uri 'none'",
        # A formula's place on its line is set by an attribute.
        f"style-src {_source(style)}; style-src-attr 'unsafe-inline'",
        f"img-src data: {own * served}; form-action {own}; frame-src {own}; connect-src {own}",
        *([f"script-src {_source(script)}"] if script else []),
    ]
    return Assets(Markup(style), Markup(script), "; ".join(rules))


def policy(page: str, served: bool) -> str:
    return _assets(page, served).policy


def render(page: str, /, served: bool = False, **values: object) -> str:
    """A page that is `served` may talk to its server. Any other stands alone."""
    assets = _assets(page, served)._asdict()
    return _TEMPLATES.get_template(f"{page}.html").render(**assets, **values)


def save(path: Path, page: str) -> None:
    """Private, and whole or not at all. It can be made again, so this waits for no disk."""
    with replacing(path, 0o600) as draft:
        draft.write_text(page, encoding="utf-8")
