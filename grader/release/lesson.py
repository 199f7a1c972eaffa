"""Lessons and other pages, with the pictures that they show."""

import mimetypes
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.release import readme
from grader.release.readme import LESSON

_MARK = re.compile(r"<!--\s*(?:exercise|(question))\s*:\s*`?([\w-]+)`?\s*-->", re.IGNORECASE)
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


class LessonPart(NamedTuple):
    """Some prose, the place of an exercise or a question, or the code of a picture cell."""

    kind: Literal["text", "exercise", "question", "picture"]
    name: str
    """The exercise or question, or the heading that the prose is under."""
    text: str
    lines: range


def read_lesson(course: Course, problem_set: ProblemSet) -> LessonPage | None:
    path = course.lesson(problem_set)
    return _read_page(course, path) if path.is_file() else None


def lesson_files(course: Course, problem_set: ProblemSet) -> dict[str, bytes]:
    """The set's lesson, and the pages that are no set's lesson, such as a glossary."""
    files = {}
    if lesson := read_lesson(course, problem_set):
        files = replace(lesson, text=_for_modules(course, problem_set, lesson.text)).files(LESSON)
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


def lesson_parts(text: str, where: object) -> list[LessonPart]:
    """The lesson in order, cut at each `#` or `##` heading, each mark and each picture cell."""
    state: dict[str, dict[str, dict[str, str]]] = {}
    lines, parts = text.split("\n"), []
    heading, start = "", 0

    def end_text(end: int) -> None:
        section = "\n".join(lines[start:end]).strip("\n")
        # Each part is shown by itself, so it needs the targets of its own links.
        for label, reference in state.get("references", {}).items():
            if f"[{label}]" in section.upper() and f"[{label}]:" not in section.upper():
                section += f"\n\n[{label}]: <{reference['href']}>"
        if section.strip():
            parts.append(LessonPart("text", heading, section, range(start, end)))

    for token, inner in pairwise([*_Markdown().parse(text, state), None]):
        if not (token and token.map):
            continue
        if token.type == "heading_open" and token.tag <= "h2" and inner and not token.level:
            end_text(token.map[0])
            heading, start = inner.content, token.map[0]
        elif part := _special_part(token, range(*token.map), where):
            end_text(part.lines.start)
            parts.append(part)
            start = part.lines.stop
    end_text(len(lines))
    return parts


def _special_part(token: Token, lines: range, where: object) -> LessonPart | None:
    if token.type == "fence" and token.info.lower().split() == ["python", "picture"]:
        part, alone = LessonPart("picture", "", token.content.rstrip(), lines), True
    else:
        html = (it.content for it in token.children or [token] if it.type.startswith("html"))
        if not (mark := _MARK.search("".join(html))):
            return None
        part = LessonPart("question" if mark[1] else "exercise", mark[2], "", lines)
        alone = token.content.strip() == mark[0]
    if token.level or not alone:
        raise UserError(
            f"{where}, line {lines.start + 1}: the {part.kind} must stand by itself, "
            "outside any paragraph, list or quotation. Put an empty line before and after it."
        )
    return part


def _for_modules(course: Course, problem_set: ProblemSet, text: str) -> str:
    """The lesson with directions in place of its marks."""
    lines = text.split("\n")
    for part in reversed(lesson_parts(text, course.lesson(problem_set))):
        if part.kind == "picture":
            lines.insert(part.lines.stop, "\n*`grade pictures` draws this with your functions.*\n")
        elif part.kind != "text" and part.name in problem_set.parts:
            lines[part.lines.start : part.lines.stop] = [readme.direction(problem_set, part.name)]
    return "\n".join(lines)
