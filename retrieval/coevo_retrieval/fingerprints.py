"""Recognising a text without keeping it: by its runs of words, or by a benchmark's name or canary."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from coevo_retrieval.words import BOILERPLATE, unescaped, words

GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
BENCHMARKS = re.compile(
    r"""
      skills?[\W_]?bench(?!mark) | terminal[\W_]?bench(?!mark) | co[\W_]?evo[\W_]?skills?
    | (?<![a-z0-9])t-?bench(?![a-z]) | benchflow | laude[\W_]?institute
    | harbor[\W_]?(framework|datasets?|tasks?|benchmarks?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
CANARY_NOTICE = re.compile(
    r"""
      benchmark\s+data\s+should\s+never\s+appear(\s+in\s+training\s+corpora)?
    | canary[\s_:-]+guid
    | (bench|harbor)[_-]canary
    | canary([\s_-]string)?\W{1,4}[0-9a-f]{8}-[0-9a-f]{4}-
    """,
    re.IGNORECASE | re.VERBOSE,
)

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
class Fingerprints:
    files: tuple[frozenset[int], ...] = field(default=(), repr=False)
    canaries: frozenset[int] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, texts: Iterable[str], public: Iterable[str] = ()) -> Self:
        """What `public` texts also say is left out: roles may see that anyway."""
        files: list[frozenset[int]] = []
        marks: set[int] = set()
        for text in texts:
            files.append(shingles(text))
            # A copy may keep the GUID and lose the rest of the line.
            lines = (line for line in text.lower().splitlines() if "canary" in line)
            marks.update(_hash(guid) for line in lines for guid in GUID.findall(line))
        secret = set[int]().union(*files)
        for text in public:
            secret.difference_update(shingles(text))
        return cls(tuple(file & secret for file in files), frozenset(marks))

    def has_canary_in(self, text: str) -> bool:
        return any(_hash(guid) in self.canaries for guid in GUID.findall(text.lower()))

    def overlap(self, page: frozenset[int]) -> int:
        """How many of a page's shingles are from the file that it copies most; 0 if it copies none."""
        counts = ((len(file & page), len(file)) for file in self.files)
        return max((shared for shared, size in counts if _is_copy(shared, size, len(page))), default=0)


def _is_copy(shared: int, file_size: int, page_size: int) -> bool:
    is_much_of_file = shared > NEVER_A_COPY and shared >= SHARE_OF_FILE * file_size
    is_much_of_page = shared >= SHORTEST_SNIPPET and shared >= SHARE_OF_SNIPPET * page_size
    return shared >= ALWAYS_A_COPY or is_much_of_file or is_much_of_page


def shingles(text: str) -> frozenset[int]:
    # Line numbers and list numbers come and go as a text is rendered.
    kept = [word for word in words(unescaped(text)) if not (word.isdigit() and len(word) <= 3)]
    own = [word not in BOILERPLATE for word in kept]
    runs = (slice(start, start + SHINGLE_WORDS) for start in range(len(kept) - SHINGLE_WORDS + 1))
    return frozenset(_hash(" ".join(kept[run])) for run in runs if sum(own[run]) >= OWN_WORDS)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
