"""Cutting pages into passages, and finding those that best match a query, by BM25."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from textwrap import wrap

import bm25s
from bm25s.stopwords import STOPWORDS_EN
from markdown_it import MarkdownIt

from coevo_retrieval.findings import Passage
from coevo_retrieval.words import stems

PASSAGE_CHARACTERS = 2400
LONGEST_BLOCK = 2 * PASSAGE_CHARACTERS
"""A table or code block up to this long stays in one piece."""


def rank(query: str, pages: Iterable[Passage], limit: int) -> tuple[Passage, ...]:
    """Best first. A passage that shares no word with the query is left out, and so is a repeat."""
    by_text: dict[str, Passage] = {}
    for page in pages:
        for text in split(page.text):
            by_text.setdefault(text, page.model_copy(update={"text": text}))
    passages = list(by_text.values())

    asked = _terms(query)
    # Apart, because a title says which edition or model a page is about, and its text mentions the others.
    in_title = _scores(asked, [_terms(passage.title) for passage in passages])
    in_text = _scores(asked, [_terms(passage.text) for passage in passages])
    scores = [title + text for title, text in zip(in_title, in_text, strict=True)]
    best = sorted(range(len(passages)), key=lambda place: -scores[place])[:limit]
    return tuple(passages[place] for place in best if scores[place] > 0)


def _scores(asked: list[str], corpus: list[list[str]]) -> list[float]:
    if not asked or not any(corpus):
        return [0.0] * len(corpus)
    index = bm25s.BM25()
    index.index(corpus, show_progress=False)
    return list(index.get_scores(asked))


def _terms(text: str) -> list[str]:
    """Pairs too, so that a phrase counts for more than its words."""
    found = stems(text, without=STOPWORDS_EN)
    return [*found, *map(" ".join, pairwise(found))]


def split(text: str) -> list[str]:
    """Cuts between paragraphs, tables and code blocks."""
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
    short = ([line] if len(line) <= PASSAGE_CHARACTERS else wrap(line, PASSAGE_CHARACTERS) for line in lines)
    for piece in _pack(chain.from_iterable(short), "\n"):
        yield "\n".join([*head, piece, *foot])


def _pack(parts: Iterable[str], between: str) -> Iterator[str]:
    held, size = list[str](), 0
    for part in parts:
        if held and size + len(part) > PASSAGE_CHARACTERS:
            yield between.join(held)
            held, size = [], 0
        held.append(part)
        size += len(part) + len(between)
    if held:
        yield between.join(held)
