"""Untrusted Markdown, as HTML that hides nothing typed and loads nothing from outside.

Files are lifted out first, and so is maths, as in JupyterLab, so that Markdown cannot touch them.
"""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape, unescape

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from grader.reports.maths import MAX_FORMULA, Formula, typeset
from grader.text import printable

MAX_TYPESET = 30_000
_MAX_FORMULAS = 500

_LANGUAGES = {"", *"python python3 py text latex tex math bash".split()}
# While Markdown runs, a formula or file is one character of Unicode's private planes.
_FIRST_PLACE, _PLACE = 0xF0000, re.compile("[\U000f0000-\U0010ffff]")
_CODE_OR_OPENING = re.compile(
    r"""^[ \t>]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`++)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)
    | (?P<opening>\$\$?|\\\\?[(\[]|\\begin\{[a-zA-Z]+\*?\}) | \\.""",
    re.VERBOSE | re.MULTILINE,
)
_TEX_PIECE = re.compile(r"\\end\{[a-zA-Z]+\*?\}|\\begin\{[a-zA-Z]+\*?\}|\\.|[{}$]|\n[ \t>]*\n")
# As in "$5 to $10", or "$5 for each $x$".
_PRICE = re.compile(r"\$\d(?:[^$]*\$\d|[^$\\^_{]*?[\s(][^\W\d]{2,}+\s[^$\\^_{]*+\$)")
_BEFORE_EMPHASIS = re.compile(r"""[\s*_~"'“‘(\[\u2e80-\uffff—–]""")
_WORD = re.compile(r"[^\W_]+")

PDF, OTHER = "application/pdf", "application/octet-stream"
_STARTS = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb"\s*(<[?!].{0,500})?<svg",
    PDF: rb".{0,1024}%PDF-",
}
_TARGET = r"(?:attachment|data):[\w.;,+/=-]*+"
# A Markdown link, an HTML picture, or a target alone, as in the definition of a reference.
_LINK = re.compile(
    rf"""!?\[(?P<label>[^\[\]\n]*)\]\(\s*<?{_TARGET}>?(?:\s+["'](?P<title>[^"'\n]*)["'])?\s*\)
    | <img\b(?=[^<>]{{0,500}}?\balt=["'](?P<alt>[^"'<>]*)|)
        [^<>]{{0,500}}?\bsrc\s*=\s*["']{_TARGET}["'][^<>]*>
    | attachment:[\w./-]+""",
    re.VERBOSE,
)
_PASTED = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]*", re.ASCII)
# Browsers do not open a `data:` address, so the box lets a page without scripts enlarge it.
_EMBEDDED = Markup(
    '<label class="picture"><input type="checkbox" aria-label="Full size">'
    '<img src="{source}" alt="{label}"></label>'
)
_SERVED = Markup(
    '<a class="picture" href="{source}" target="_blank" title="Open at full size">'
    '<img src="{source}" alt="{label}"></a>'
)
_ANCHOR = Markup('<a href="{source}" target="_blank">{label}</a>')
_FRAME = Markup('<iframe class="document" src="{source}" title="{label}"></iframe>')
_CAPTION = Markup('<span class="caption">{}</span>')


def media_type(content: bytes) -> str:
    """What a file is, is told from its first bytes."""
    return next((kind for kind, it in _STARTS.items() if re.match(it, content, re.DOTALL)), OTHER)


@dataclass(frozen=True)
class AnswerFiles:
    """An answer's files by link target. Without a server's `address` for each, it is embedded."""

    files: Mapping[str, bytes]
    address: Callable[[str], str] | None = None

    def html(self, link: re.Match[str]) -> Markup | None:
        """For a match of `_LINK`. None if it leads to no file."""
        # Its label and its title may read like targets too.
        targets = reversed(re.findall(_TARGET, link[0]))
        target = next((it for it in targets if it in self.files or _PASTED.fullmatch(it)), None)
        if target is None:
            return None
        label = " ".join(filter(None, link.groups())).strip("`")
        if _PASTED.fullmatch(target):
            picture = _EMBEDDED.format(source=target, label=label or "A pasted picture")
            return picture + _CAPTION.format(label)
        kind, name = media_type(self.files[target]), target.rpartition("/")[2]
        is_picture, label = kind.startswith("image/"), label or name
        if self.address:
            named = {"source": self.address(target), "label": label}
            if is_picture:
                return _SERVED.format(**named) + _CAPTION.format(label)
            return _ANCHOR.format(**named) + (_FRAME.format(**named) if kind == PDF else "")
        if not is_picture:
            return Markup("{} (a file that you handed in)").format(label)
        source = f"data:{kind};base64,{b64encode(self.files[target]).decode()}"
        return _EMBEDDED.format(source=source, label=label) + _CAPTION.format(label)


def _stars(state: StateInline, silent: bool) -> bool:
    """A star that follows a term, as in `V*`, `a**n` or `(*)`, starts no emphasis."""
    at, count = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    follows_term = at and not _BEFORE_EMPHASIS.match(state.src[at - 1])
    if state.src[at] == "*" and (follows_term or state.src.startswith(tuple(")],"), state.pos)):
        for delimiter in state.delimiters[count:]:
            delimiter.open = False
    return True


def _parser(breaks: bool) -> MarkdownIt:
    """A link's address stays in sight as text, and so does a line that holds only `=`."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": breaks})
    parser.enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference", "lheading"])
    parser.inline.ruler.at("emphasis", _stars)
    return parser


_PARSERS = {breaks: _parser(breaks) for breaks in (False, True)}


def _formula_at(text: str, start: int, opening: str) -> Formula | None:
    """It ends at its closing mark, outside braces, and never passes a blank line."""
    if _PRICE.match(text, start, start + MAX_FORMULA):
        return None
    closing = opening.replace("begin", "end").replace("(", ")").replace("[", "]")
    inside, depth = start + len(opening), 0
    for piece in _TEX_PIECE.finditer(text, inside, inside + MAX_FORMULA):
        if not depth and text.startswith(closing, piece.start()):
            typed = text[start : piece.start() + len(closing)]
            tex = typed if "begin" in opening else text[inside : piece.start()]
            if _PLACE.search(tex):
                return None
            if text[text.rfind("\n", 0, start) + 1] == ">":
                tex = re.sub(r"\n>+", "\n", tex)
            return (
                Formula(typed, tex, opening[-1] != "(" and opening != "$") if tex.strip() else None
            )
        if piece[0][0] == "\n":
            break
        depth = max(depth + (piece[0] in ("{", opening)) - (piece[0] in ("}", closing)), 0)
    return None


def _lift_maths(text: str, first: int) -> tuple[str, list[Formula]]:
    """The text with a place for each formula, numbered from `first`."""
    kept: list[str] = []
    formulas: list[Formula] = []
    done = at = tries = 0
    while (found := _CODE_OR_OPENING.search(text, at)) and tries < _MAX_FORMULAS:
        at = found.end()
        tries += bool(found["opening"])
        if found["opening"] and (formula := _formula_at(text, found.start(), found["opening"])):
            kept += [text[done : found.start()], chr(first + len(formulas))]
            formulas.append(formula)
            done = at = found.start() + len(formula.typed)
    return "".join(kept) + text[done:], formulas


def _blocks(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    start = 0
    for end, token in enumerate(tokens, 1):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start:end]
            start = end


def _render(text: str, breaks: bool, typed: dict[int, str]) -> str:
    """A block that would lose a word, such as a table with too many cells, is shown as typed."""
    parser, lines, shown = _PARSERS[breaks], text.split("\n"), []
    for block in _blocks(parser.parse(text)):
        numbers = [token.info for token in block]
        for token in block:
            if token.type == "list_item_open":
                # The student's own numbers and signs: a line of a sum may start with a minus.
                sign = {"-": "minus", "+": "plus"}.get(token.markup, "dot")
                token.attrs = {"value": token.info} if token.info else {"class": sign}
        html = parser.renderer.render(block, parser.options, {})
        source = "\n".join(lines[slice(*block[0].map or ())])
        seen = " ".join([*numbers, unescape(re.sub("<[^>]*>", " ", html))])
        lost = _words(unescape(source)) - _words(seen)
        if lost or _has_title(block) or _PLACE.findall(html) != _PLACE.findall(source):
            html = f"<pre>{escape(source)}</pre>"
        shown.append(html)
    pieces = re.split(r"(?s)(<pre>.*?</pre>|<code>.*?</code>)", "".join(shown))
    as_text = {place: escape(it) for place, it in typed.items()}
    return "".join(
        piece.translate(as_text) if index % 2 else re.sub(r"&lt;br ?/?&gt;", "<br>", piece)
        for index, piece in enumerate(pieces)
    )


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text))


def _has_title(block: Sequence[Token]) -> bool:
    """A code fence's first line is not shown, so it may hold no more than a language's name."""
    return any(it.type == "fence" and it.info.strip() not in _LANGUAGES for it in block)


def markdown(text: str, files: AnswerFiles | None = None, *, breaks: bool = False) -> Markup:
    """With `breaks`, each line is kept apart. Very long text is shown whole, but as typed."""
    html: dict[int, str] = {}

    def lift_file(found: re.Match[str]) -> str:
        shown = (files or AnswerFiles({})).html(found) if len(html) < _MAX_FORMULAS else None
        if shown is None:
            return found[0]
        place = _FIRST_PLACE + len(html)
        html[place] = shown
        return chr(place)

    text = printable(text.replace("\r\n", "\n"))
    text = _LINK.sub(lift_file, _PLACE.sub(lambda found: ascii(found[0])[1:-1], text))
    if len(text) > MAX_TYPESET:
        return Markup(f"<pre>{escape(text).translate(html)}</pre>")
    return Markup(_with_maths(text, breaks, len(html)).translate(html))


@lru_cache(maxsize=256)  # Questions and kept comments recur, and the next answer is made early.
def _with_maths(text: str, breaks: bool, files: int) -> str:
    first = _FIRST_PLACE + files
    text, formulas = _lift_maths(text, first)
    pictures, letters = typeset(formulas)
    typed = {first + at: formula.typed for at, formula in enumerate(formulas)}
    html = _render(text, breaks, typed)
    return html.translate(dict(enumerate(pictures, first))) + str(letters)
