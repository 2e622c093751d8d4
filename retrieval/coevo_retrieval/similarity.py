"""How alike texts are, by their weighted terms. No other text has a say, so a vector never goes stale."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise

from coevo_retrieval.words import GENERAL, GRAMMAR, stems

TermVector = Mapping[str, float]
"""Stems, and pairs of stems joined by `_`. The squares of their weights add up to 1."""

MAX_CHARACTERS = 100_000
MAX_TERMS = 200
MAX_STEM = 40
GENERAL_WEIGHT = 0.25
PAIR_WEIGHT = 0.3

_GENERAL = frozenset(stems(" ".join(GENERAL)))
_ACCENTS = re.compile(r"[\u0300-\u036f]")


def term_vector(*parts: tuple[str, float]) -> TermVector:
    """Each part is a text, and how many times its words count."""
    counts = defaultdict[str, float](float)
    for text, times in parts:
        for term, count in _terms(text[:MAX_CHARACTERS]).items():
            counts[term] += times * count
    weights = {term: _term_weight(term) * math.log1p(count) for term, count in counts.items()}
    heaviest = sorted(weights, key=lambda term: -weights[term])[:MAX_TERMS]
    return unit({term: weights[term] for term in heaviest})


def unit(weights: Mapping[str, float]) -> TermVector:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def cosine(one: TermVector, other: TermVector) -> float:
    """0 with no term in common, 1 for the same vector."""
    return math.fsum(one[term] * other[term] for term in one.keys() & other.keys())


def max_cosine(one: TermVector, other: TermVector) -> float:
    """Their cosine if their terms agreed, heaviest with heaviest. It is low if one is far shorter."""
    weights = (sorted(each.values(), reverse=True) for each in (one, other))
    return math.fsum(map(math.prod, zip(*weights, strict=False)))


def _terms(text: str) -> Counter[str]:
    found = stems(_ACCENTS.sub("", unicodedata.normalize("NFD", text)), without=GRAMMAR)
    # A number belongs to one instance of a job, and a very long word is data.
    kept = [stem for stem in found if len(stem) <= MAX_STEM and not stem.replace(".", "").isdigit()]
    pairs = ["_".join(pair) for pair in pairwise(kept) if not _GENERAL.issuperset(pair)]
    return Counter([*kept, *pairs])


def _term_weight(term: str) -> float:
    if "_" in term:
        return PAIR_WEIGHT
    return GENERAL_WEIGHT if term in _GENERAL else 1
