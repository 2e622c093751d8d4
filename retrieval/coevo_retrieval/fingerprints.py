"""Recognising a text without keeping it."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from coevo_retrieval import canaries
from coevo_retrieval.boilerplate import is_stock
from coevo_retrieval.words import unescaped, words

SHINGLE_WORDS = 6
OWN_WORDS = 2
"""A shingle counts only if this many of its words are not boilerplate."""

ALWAYS_A_COPY = 30
"""Shingles in common that make a copy, however long the file and the page are."""
SHARE_OF_FILE = 0.15
NEVER_A_COPY = 2
SHARE_OF_SNIPPET = 0.5
SHORTEST_SNIPPET = 8


@dataclass(frozen=True)
class Sample:
    """A page, hashed once to be held against any number of files."""

    shingles: frozenset[int]
    guids: frozenset[int]

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(frozenset(_shingles(text)), frozenset(map(_hash, canaries.GUID.findall(text.lower()))))


@dataclass(frozen=True)
class Fingerprints:
    files: tuple[frozenset[int], ...] = field(default=(), repr=False)
    canaries: frozenset[int] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, texts: Iterable[str], public: Iterable[str] = ()) -> Self:
        """What `public` texts also say is left out: roles may see that anyway."""
        files: list[frozenset[int]] = []
        marks: set[int] = set()
        for text in texts:
            files.append(frozenset(_shingles(text)))
            marks.update(map(_hash, canaries.declared(text)))
        secret = set[int]().union(*files)
        for text in public:
            secret.difference_update(_shingles(text))
        return cls(tuple(file & secret for file in files), frozenset(marks))

    def has_canary_in(self, sample: Sample) -> bool:
        return not self.canaries.isdisjoint(sample.guids)

    def overlap(self, sample: Sample) -> int:
        """How many shingles the sample has from the file that it copies most; 0 if it copies none."""
        counts = ((len(file & sample.shingles), len(file)) for file in self.files)
        return max((shared for shared, size in counts if _is_copy(shared, size, sample)), default=0)


def _is_copy(shared: int, file_size: int, sample: Sample) -> bool:
    return (
        shared >= ALWAYS_A_COPY
        or (shared > NEVER_A_COPY and shared >= SHARE_OF_FILE * file_size)
        or (shared >= SHORTEST_SNIPPET and shared >= SHARE_OF_SNIPPET * len(sample.shingles))
    )


def _shingles(text: str) -> Iterator[int]:
    # Line numbers and list numbers come and go as a text is rendered.
    kept = [word for word in words(unescaped(text)) if not (word.isdigit() and len(word) <= 3)]
    own = [not is_stock(word) for word in kept]
    for start in range(len(kept) - SHINGLE_WORDS + 1):
        end = start + SHINGLE_WORDS
        if sum(own[start:end]) >= OWN_WORDS:
            yield _hash(" ".join(kept[start:end]))


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
