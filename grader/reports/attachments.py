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
class Attachments:
    """An answer's files by link target. Without a server's `address` for each, it is embedded."""

    files: Mapping[str, bytes]
    address: Callable[[str], str] | None = None

    def html(self, target: str, label: str) -> Markup | None:
        """None if the link leads to no file."""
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


def attached(book: Gradebook, grade: Grade) -> dict[str, bytes]:
    """The hand-in is read again only if an answer links to a file."""
    if grade.attempt and any("attachment:" in it.text for it in grade.answers.values()):
        return book.submission(grade.attempt).attachments
    return {}
