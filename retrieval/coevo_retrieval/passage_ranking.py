"""The passages that best match a query, by BM25."""

from collections.abc import Iterable
from itertools import pairwise

import bm25s
from bm25s.stopwords import STOPWORDS_EN

from coevo_retrieval.chunking import split
from coevo_retrieval.findings import Passage
from coevo_retrieval.words import stems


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
