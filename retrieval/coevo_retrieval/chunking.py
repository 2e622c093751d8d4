"""Cutting a page into passages, between its paragraphs, tables and code blocks."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

PASSAGE_CHARACTERS = 2400
LONGEST_BLOCK = 2 * PASSAGE_CHARACTERS
"""A table or code block up to this long stays in one piece."""


def split(text: str) -> list[str]:
    return list(_pack(_blocks(text), "\n\n"))


def _blocks(text: str) -> Iterator[str]:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
    kinds = {t.map[0]: t.type for t in parser.parse("\n".join(lines)) if t.level == 0 and t.map}
    heading = ""
    for start, end in pairwise(sorted({0, *kinds, len(lines)})):
        block = "\n".join(lines[start:end]).strip("\n")
        if kinds.get(start) == "heading_open" and len(heading + block) < PASSAGE_CHARACTERS / 4:
            heading += block + "\n\n"
        elif block.strip():
            for piece in [block] if len(block) <= LONGEST_BLOCK else _cut(block, kinds.get(start)):
                yield heading + piece
                heading = ""
    if heading:
        yield heading.strip()


def _cut(block: str, kind: str | None) -> Iterator[str]:
    """Each piece of a table keeps its header, and each piece of code its fence."""
    lines = block.split("\n")
    head, foot = [], []
    if kind == "table_open" and len(lines[0] + lines[1]) < PASSAGE_CHARACTERS:
        head, lines = lines[:2], lines[2:]
    elif kind == "fence" and lines[0].startswith(lines[-1]) and len(lines[0]) < PASSAGE_CHARACTERS / 4:
        head, lines, foot = lines[:1], lines[1:-1], lines[-1:]
    short = (
        part
        for line in lines
        for part in ([line] if len(line) <= PASSAGE_CHARACTERS else textwrap.wrap(line, PASSAGE_CHARACTERS))
    )
    for piece in _pack(short, "\n"):
        yield "\n".join([*head, piece, *foot])


def _pack(parts: Iterable[str], between: str) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for part in parts:
        if held and size + len(part) > PASSAGE_CHARACTERS:
            yield between.join(held)
            held, size = [], 0
        held.append(part)
        size += len(part) + len(between)
    if held:
        yield between.join(held)
