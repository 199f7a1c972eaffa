"""The pictures and documents in an answer. What a file is, is told from its first bytes."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from grader.gradebook import Grade, Gradebook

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
LINK = re.compile(
    rf"""!?\[(?P<label>[^\[\]\n]*)\]\(\s*<?{_TARGET}>?(?:\s+["'](?P<title>[^"'\n]*)["'])?\s*\)
    | <img\b(?=[^<>]{{0,500}}?\balt=["'](?P<alt>[^"'<>]*)|)
        [^<>]{{0,500}}?\bsrc\s*=\s*["']{_TARGET}["'][^<>]*>
    | attachment:[\w./-]+""",
    re.VERBOSE,
)
_FILE_NAME = re.compile(
    r"(?<=attachment:[0-9a-f]{12}/)[\w.-]*?(?=(\.\w+)?(?![\w.-]))"
    r"|(?<=\[`)[^\[\]\n]{1,300}(?=\.\w+`\]\(attachment:)|(?<=`)[^`\n]{1,300}(?=\.\w+`:\*$)",
    re.MULTILINE,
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
_LINK = Markup('<a href="{source}" target="_blank">{label}</a>')
_FRAME = Markup('<iframe class="document" src="{source}" title="{label}"></iframe>')
_CAPTION = Markup('<span class="caption">{}</span>')


def media_type(content: bytes) -> str:
    return next((kind for kind, it in _STARTS.items() if re.match(it, content, re.DOTALL)), OTHER)


@dataclass(frozen=True)
class AnswerFiles:
    """An answer's files by link target. Without a server's `address` for each, it is embedded."""

    files: Mapping[str, bytes]
    address: Callable[[str], str] | None = None

    def html(self, link: re.Match[str]) -> Markup | None:
        """For a match of `LINK`. None if it leads to no file."""
        target = re.findall(_TARGET, link[0])[-1]
        label = " ".join(filter(None, link.groups())).strip("`")
        if _PASTED.fullmatch(target):
            picture = _EMBEDDED.format(source=target, label=label or "A pasted picture")
            return picture + _CAPTION.format(label)
        if target not in self.files:
            return None
        kind, name = media_type(self.files[target]), target.rpartition("/")[2]
        is_picture, label = kind.startswith("image/"), label or name
        if self.address:
            named = {"source": self.address(target), "label": label}
            if is_picture:
                return _SERVED.format(**named) + _CAPTION.format(label)
            return _LINK.format(**named) + (_FRAME.format(**named) if kind == PDF else "")
        if not is_picture:
            return Markup("{} (a file that you handed in)").format(label)
        source = f"data:{kind};base64,{b64encode(self.files[target]).decode()}"
        return _EMBEDDED.format(source=source, label=label) + _CAPTION.format(label)


def without_file_names(text: str) -> str:
    """Students name their files after themselves, and marking is blind."""
    return _FILE_NAME.sub("file", text)


def attached(book: Gradebook, grade: Grade) -> dict[str, bytes]:
    """The hand-in is read again only if an answer links to a file."""
    if grade.attempt and any("attachment:" in it.text for it in grade.answers.values()):
        return book.submission(grade.attempt).attachments
    return {}
