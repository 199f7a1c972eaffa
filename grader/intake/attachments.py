"""Markdown for the marker out of cells and files, with the pictures and documents that it shows."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from grader.intake.names import DOCUMENTS, PICTURES, TEXTS, shown, without_copy_number
from grader.source.notebook import Cell
from grader.source.scan import as_text, clean

MAX_TEXT = 100_000
MAX_OUTPUT = 5000

_LINK = re.compile(
    r"""(\]\()((?:[^()\n]|\([^()\n]*\))*+)(?=\))"""
    r"""|(<img\b[^<>]{0,500}?\bsrc\s*=\s*["'])([^"'<>]*+)"""
    r"""|(^\[[^\[\]\n]{1,100}\]:[ \t]*)([^\n]*)""",
    re.MULTILINE,
)
_TITLE = re.compile(r"""\s["'][^"']{0,200}["']$""")
_DATA = re.compile(r"data:(image/[\w+]+);base64,(.*)", re.DOTALL)
_BACKTICKS = re.compile("`{3,}")


class Attachments:
    """Collects what answers link to. A link's target holds a digest, so a new file is new text."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = contents
        self.found: dict[str, bytes] = {}
        self.linked: dict[str, str] = {}
        """The handed-in files that an answer links to, with their targets."""
        self.absent: list[str] = []
        """The pictures and documents that an answer links to, and that were not handed in."""

    def cell(self, cell: Cell) -> str:
        """A text cell, with the pictures that were pasted into it."""
        pasted = cell.raw.get("attachments")
        targets = {
            f"attachment:{name}": target
            for name, bundle in (pasted.items() if isinstance(pasted, dict) else ())
            if (target := self._picture(name, bundle))
        }
        if not targets:
            return cell.source
        text = _relink(cell.source, targets.get)
        return "\n\n".join([text, *(f"![]({it})" for it in targets.values() if it not in text)])

    def code(self, cell: Cell) -> str:
        """A code cell as code, with what it printed and drew when the student last ran it."""
        parts, outputs = [_fenced(cell.source, "python")], cell.raw.get("outputs")
        for output in outputs if isinstance(outputs, list) else ():
            if not isinstance(output, dict):
                continue
            data = output["data"] if isinstance(output.get("data"), dict) else {}
            error = f"{output['ename']}: {output.get('evalue')}" if "ename" in output else ""
            if target := self._picture("output", data):
                parts.append(f"![saved output]({target})")
            elif text := _joined(output.get("text") or data.get("text/plain") or error).strip():
                cut = "\n(cut here)" if len(text) > MAX_OUTPUT else ""
                parts.append(_fenced(clean(text[:MAX_OUTPUT]) + cut, "text"))
        return "\n\n".join(parts)

    def with_files(self, text: str, beside: str) -> str:
        """`text` with its links made to hold the files that they name, as seen from `beside`."""

        def target(link: str) -> str | None:
            if inline := _DATA.fullmatch(link):
                return self._picture("picture", {inline[1]: inline[2]})
            if link.startswith(("attachment:", "http:", "https:")):
                return None
            if path := self._find(link.replace("\\", "/"), posixpath.dirname(beside)):
                if path not in self.linked:
                    self.linked[path] = self._add(path, self._contents[path])
                return self.linked[path]
            if link.lower().endswith(PICTURES + DOCUMENTS):
                self.absent.append(link)
            return None

        return _relink(text, target)

    def document(self, path: str) -> str:
        """A whole file: its text, or else a link to it."""
        data, lower = self._contents[path], path.lower()
        if lower.endswith(TEXTS) and len(data) <= MAX_TEXT:
            text = as_text(data).strip()
            if not text or lower.endswith(".md"):
                return self.with_files(text, path)
            return _fenced(text, "text")
        return f"{'!' * lower.endswith(PICTURES)}[{shown(path)}]({self._add(path, data)})"

    def _find(self, link: str, folder: str) -> str | None:
        if (path := posixpath.normpath(posixpath.join(folder, link))) in self._contents:
            return path
        # Course sites flatten folders and number copies, and Windows ignores letter case.
        name = posixpath.basename(link).casefold()
        return self._by_name.get(name) if name.endswith(PICTURES + DOCUMENTS + TEXTS) else None

    @cached_property
    def _by_name(self) -> dict[str, str]:
        paths = sorted(self._contents, key=lambda it: without_copy_number(it)[1])
        copies = {posixpath.basename(without_copy_number(it)[0]).casefold(): it for it in paths}
        return {posixpath.basename(it).casefold(): it for it in paths} | copies

    def _picture(self, name: str, bundle: Any) -> str | None:
        """Keep the picture in one of Jupyter's bundles, which hold a value in several forms."""
        for kind, value in bundle.items() if isinstance(bundle, dict) else ():
            if kind.startswith("image/") or kind == "application/pdf":
                data = _joined(value).encode(errors="replace")
                try:
                    data = data if data.lstrip().startswith(b"<") else base64.b64decode(data)
                except ValueError:
                    continue
                ending = kind.partition("/")[2].partition("+")[0]
                return self._add(name if "." in name else f"{name}.{ending}", data)
        return None

    def _add(self, path: str, data: bytes) -> str:
        name = re.sub(r"[^A-Za-z0-9.]+", "-", posixpath.basename(path))[-60:]
        target = f"attachment:{hashlib.sha256(data).hexdigest()[:12]}/{name}"
        self.found[target] = data
        return target


def _relink(text: str, target: Callable[[str], str | None]) -> str:
    def replace(found: re.Match[str]) -> str:
        lead, typed = (it for it in found.groups() if it is not None)
        link = typed.strip() if typed.startswith("data:") else _TITLE.sub("", typed.strip())
        new = target(unquote(link.strip().removeprefix("<").removesuffix(">")))
        return lead + typed.replace(link, new, 1) if new else found[0]

    return _LINK.sub(replace, text)


def _joined(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _fenced(text: str, language: str) -> str:
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=2))
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"
