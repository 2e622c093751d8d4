"""What a text is about, as weighted terms. No other text has a say, so a topic never goes out of date."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise

from coevo_retrieval.stems import stems
from coevo_retrieval.vocabulary import GENERAL, GRAMMAR

Topic = Mapping[str, float]
"""Stems and pairs of stems. The squares of their weights add up to 1."""

MAX_CHARACTERS = 100_000
MAX_TERMS = 200
MAX_STEM = 40
GENERAL_WEIGHT = 0.25
PAIR_WEIGHT = 0.3

_GENERAL = frozenset(stems(" ".join([*GENERAL, *"abcdefghijklmnopqrstuvwxyz"])))
_ACCENTS = re.compile(r"[\u0300-\u036f]")


def topic(*parts: tuple[str, float]) -> Topic:
    """Each part is a text, and how many times its words count."""
    counts = defaultdict[str, float](float)
    for text, times in parts:
        for term, count in _terms(text[:MAX_CHARACTERS]).items():
            counts[term] += times * count
    weights = {term: _worth(term) * math.log1p(count) for term, count in counts.items()}
    heaviest = sorted(weights, key=lambda term: -weights[term])[:MAX_TERMS]
    return unit({term: weights[term] for term in heaviest})


def unit(weights: Mapping[str, float]) -> Topic:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def likeness(one: Topic, other: Topic) -> float:
    """The cosine: 0 with no term in common, 1 for the same topic."""
    return math.fsum(one[term] * other[term] for term in one.keys() & other.keys())


def ceiling(one: Topic, other: Topic) -> float:
    """Their likeness if their terms agreed, heaviest with heaviest. It is low if one is far shorter."""
    weights = (sorted(each.values(), reverse=True) for each in (one, other))
    return math.fsum(map(math.prod, zip(*weights, strict=False)))


def _terms(text: str) -> Counter[str]:
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    # A number belongs to one instance of a job, and a very long word is data.
    kept = [
        stem
        for stem in stems(unaccented, without=GRAMMAR)
        if len(stem) <= MAX_STEM and not stem.replace(".", "").isdigit()
    ]
    pairs = [" ".join(pair) for pair in pairwise(kept) if not _GENERAL.issuperset(pair)]
    return Counter([*kept, *pairs])


def _worth(term: str) -> float:
    if " " in term:
        return PAIR_WEIGHT
    return GENERAL_WEIGHT if term in _GENERAL else 1
