"""Requests that are about the same job."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform
from toolz import groupby

from coevo_retrieval.similarity import term_vector

SAME_JOB = 0.33
"""The mean cosine at which two groups become one."""


def clusters(texts: Sequence[str]) -> list[list[int]]:
    """Places in `texts`, each in exactly one group. Groups are in the order of their first members."""
    distinct = sorted(set(texts))  # so that neither the order of the texts nor a repeat changes the groups
    labels = dict(zip(distinct, _labels(distinct), strict=True))
    return list(groupby(lambda place: labels[texts[place]], range(len(texts))).values())


def _labels(texts: list[str]) -> Sequence[int]:
    """By average linkage, in which one request about two jobs does not join them."""
    columns: dict[str, int] = {}
    cells = [
        (weight, row, columns.setdefault(term, len(columns)))
        for row, text in enumerate(texts)
        for term, weight in term_vector((text, 1)).items()
    ]
    if len(texts) < 2 or not cells:
        return range(len(texts))
    weights, *places = zip(*cells, strict=True)
    vectors = csr_array((weights, places), shape=(len(texts), len(columns)))
    distances = (1 - squareform((vectors @ vectors.T).toarray(), checks=False)).clip(min=0)
    return list(fcluster(linkage(distances, "average"), 1 - SAME_JOB, "distance"))
