"""Which skills suit a task, whether any is good enough, and which could be taken for each other."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coevo_retrieval.topic_index import EmptiedError, Entry, TopicIndex, opened
from coevo_retrieval.topics import Topic, ceiling, likeness, topic, unit

LABEL_TIMES = 5
EXTRA_TIMES = 0.15
MAX_EXTRA_CHARACTERS = 30_000
SHORTLIST = 30
FITS = 0.25
ALIKE = 0.6
"""Skills for neighbouring jobs, or for one job with different tools, come just below it."""
ALIKE_NAMESAKES = 0.4
COPIED = 0.8


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    body: str
    extra: str = ""
    """The text of the skill's other files."""


@dataclass(frozen=True)
class Match:
    name: str
    score: float
    """From 0 to 1."""
    fits: bool
    """Good enough to use."""


class Catalogue:
    """On a file that is only a cache, and that threads and processes may share.

    A damaged or outdated file starts empty. If that happens while it is in use, calls raise EmptiedError
    until `stamp` is read again, since the caller counts on skills that are gone.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._filled = False

    @property
    def stamp(self) -> str | None:
        """What it was last updated to."""
        with opened(self._file) as index:
            self._filled = index.stamp is not None
            return index.stamp

    def update(self, stamp: str, changed: Iterable[tuple[str, Listing | None]]) -> None:
        """All of it or none. A name without a listing is removed."""
        with self._index() as index:
            for name, listing in changed:
                index.remove(name)
                if listing:
                    index.add(name, _entry(listing))
            index.mark(stamp)
        self._filled = True

    def search(self, text: str, limit: int) -> list[Match]:
        """Best first. A skill that shares no term with the text is left out."""
        asked = topic((text, 1))
        with self._index() as index:
            asked = _favouring_rare_terms(asked, index)
            shortlist = index.nearest(asked, SHORTLIST + limit)
        scores = {name: _score(asked, entry.whole) for name, entry in shortlist.items()}
        return [Match(name, scores[name], scores[name] >= FITS) for name in _best_first(scores)[:limit]]

    def look_alikes(self, name: str) -> list[str]:
        """Those that seem to do the same job, the most alike first."""
        with self._index() as index:
            if not (own := index.get(name)):
                return []
            shortlist = index.nearest(own.whole, SHORTLIST) | index.nearest(own.label, SHORTLIST)
        scores = {other: _overlap(own, entry) for other, entry in shortlist.items() if other != name}
        return [other for other in _best_first(scores) if scores[other] >= _bar(name, other)]

    @contextmanager
    def _index(self) -> Iterator[TopicIndex]:
        with opened(self._file) as index:
            if self._filled and index.stamp is None:
                raise EmptiedError(self._file)
            yield index


def _entry(listing: Listing) -> Entry:
    label = f"{listing.name}\n{listing.description}"
    extra = listing.extra[:MAX_EXTRA_CHARACTERS]
    return Entry(topic((label, LABEL_TIMES), (listing.body, 1), (extra, EXTRA_TIMES)), topic((label, 1)))


def _overlap(one: Entry, other: Entry) -> float:
    """A copied text or a copied description is enough by itself."""
    both = likeness(one.whole, other.whole), likeness(one.label, other.label)
    return max(both) if max(both) >= COPIED else sum(both) / 2


def _bar(name: str, other: str) -> float:
    """Namesakes differ only in a number or an ending, as `report` and `reports-2` do."""
    return ALIKE_NAMESAKES if topic((name, 1)).keys() == topic((other, 1)).keys() else ALIKE


def _favouring_rare_terms(asked: Topic, index: TopicIndex) -> Topic:
    """A term that no skill has counts as rare, so it lowers every score. One skill alone changes nothing."""
    size = max(index.size, 1)
    return unit(
        {term: weight * math.log1p(size / max(index.holders(term), 1)) for term, weight in asked.items()}
    )


def _score(asked: Topic, offered: Topic) -> float:
    """Three words cannot cover a skill. Half of that handicap is made up, so one bar suits any length."""
    return round(likeness(asked, offered) / math.sqrt(ceiling(asked, offered)), 4)


def _best_first(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: (-scores[name], name))
