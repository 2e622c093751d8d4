"""The passages that best match a query, by BM25."""

from collections.abc import Iterable

import bm25s
from bm25s.stopwords import STOPWORDS_EN
from Stemmer import Stemmer

from coevo_retrieval.findings import Passage
from coevo_retrieval.passages import split
from coevo_retrieval.words import words

_STOPWORDS = frozenset(STOPWORDS_EN)


def rank(query: str, pages: Iterable[Passage], limit: int) -> tuple[Passage, ...]:
    """Best first. A passage that shares no word with the query is left out, and so is a repeat."""
    by_text: dict[str, Passage] = {}
    for page in pages:
        for text in split(page.text):
            by_text.setdefault(text, page.model_copy(update={"text": text}))
    passages = list(by_text.values())

    stemmer = Stemmer("english")  # one for each call, because threads may not share one
    asked = _terms(query, stemmer)
    corpus = [_terms(f"{passage.title}\n{passage.text}", stemmer) for passage in passages]
    if not asked or not any(corpus):
        return ()
    index = bm25s.BM25()
    index.index(corpus, show_progress=False)
    scores = index.get_scores(asked)
    best = sorted(range(len(passages)), key=lambda place: -scores[place])[:limit]
    return tuple(passages[place] for place in best if scores[place] > 0)


def _terms(text: str, stemmer: Stemmer) -> list[str]:
    return list(stemmer.stemWords([word for word in words(text) if word not in _STOPWORDS]))
