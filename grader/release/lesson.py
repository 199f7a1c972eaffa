"""Lessons and other pages, with the pictures that they show."""

import mimetypes
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt

from grader.course import Course, ProblemSet
from grader.errors import UserError

LESSON = "lesson.md"
_HTML_PICTURE = re.compile(r"""<img\b[^>]*?\bsrc\s*=\s*["']([^"']+)""", re.IGNORECASE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:|//|#", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """Links stay as they were typed, so that they can be found in the text."""
        return url


@dataclass(frozen=True)
class LessonPage:
    """A Markdown page of the course, with the pictures that it shows."""

    text: str
    pictures: dict[str, bytes]
    """By their links in `text`."""

    def files(self, name: str) -> dict[str, bytes]:
        pictures = {_file_of(link): data for link, data in self.pictures.items()}
        return {name: self.text.encode()} | pictures


def read_lesson(course: Course, problem_set: ProblemSet) -> LessonPage | None:
    path = course.lesson(problem_set)
    return _read_page(course, path) if path.is_file() else None


def lesson_files(course: Course, problem_set: ProblemSet) -> dict[str, bytes]:
    """The set's lesson, and the pages that are no set's lesson, such as a glossary."""
    lesson = read_lesson(course, problem_set)
    files = lesson.files(LESSON) if lesson else {}
    for path in sorted(course.lesson(problem_set).parent.glob("[!.]*.md")):
        if path.stem not in course.sets:
            taken = path.name.lower() in (LESSON, "readme.md")
            files |= _read_page(course, path).files(f"lessons-{path.name}" if taken else path.name)
    return files


def _read_page(course: Course, path: Path) -> LessonPage:
    text, pictures = course.read(path), {}
    for link in dict.fromkeys(picture_links(text)):
        file = Path(os.path.normpath(path.parent / _file_of(link)))
        if not (file.is_relative_to(course.exercises_dir) and file.is_file()):
            raise UserError(
                f"{path} shows the picture `{link}`, which is no file in exercises/. "
                "Put it there, or mend the link."
            )
        if not file.is_relative_to(path.parent):
            # The student's folder is flat: the page lies where exercises/ does.
            moved = quote(file.relative_to(course.exercises_dir).as_posix())
            text, link = relinked(text, link, moved), moved
        pictures[link] = file.read_bytes()
    return LessonPage(text, pictures)


def _file_of(link: str) -> str:
    return os.path.normpath(unquote(re.split("[?#]", link)[0])).replace(os.sep, "/")


def picture_type(link: str) -> str | None:
    kind = mimetypes.guess_type(_file_of(link))[0]
    return kind if kind and kind.startswith("image/") else None


def picture_links(text: str) -> Iterator[str]:
    """The links to pictures on disk, shown or merely linked to, outside code."""
    for block in _Markdown().parse(text):
        for token in block.children or [block]:
            links = [str(token.attrs[key]) for key in ("src", "href") if key in token.attrs]
            if token.type.startswith("html"):
                links = _HTML_PICTURE.findall(token.content)
            for link in links:
                if not _ELSEWHERE.match(link) and (token.type != "link_open" or picture_type(link)):
                    yield link


def relinked(text: str, old: str, new: str) -> str:
    link = rf"""((?:\]\(|\]:|\bsrc\s*=)\s*[<"']?){re.escape(old)}(?![^\s)>"'])"""
    return re.sub(link, lambda found: found[1] + new, text)


def sections(text: str) -> Iterator[tuple[str, str]]:
    """Each `#` or `##` heading with its section, which can be shown by itself."""
    state: dict[str, dict[str, dict[str, str]]] = {}
    tokens = _Markdown().parse(text, state)
    headings = {0: ""} | {
        token.map[0]: inner.content
        for token, inner in pairwise(tokens)
        if token.type == "heading_open" and token.tag <= "h2" and token.map and not token.level
    }
    lines = text.split("\n")
    for start, end in pairwise([*headings, len(lines)]):
        section = "\n".join(lines[start:end]).strip("\n")
        for label, reference in state.get("references", {}).items():
            if f"[{label}]" in section.upper() and f"[{label}]:" not in section.upper():
                section += f"\n\n[{label}]: <{reference['href']}>"
        if section.strip():
            yield headings[start], section
