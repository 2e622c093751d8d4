"""Making the texts of a log fit: each keeps its start and its end, and says how much is left out."""

from collections.abc import Iterable


def fair_share(lengths: Iterable[int], total: int) -> int:
    """The greatest length to which texts can be cut so that together they fit in `total`."""
    ordered = sorted(lengths)
    for number, length in enumerate(ordered):
        if length > (share := total // (len(ordered) - number)):
            return share
        total -= length
    return max(ordered, default=0)


def gap(characters: int) -> str:
    return f"\n[{characters} characters are left out]\n"


def cut(text: str, length: int) -> str:
    """It stays whole if the note about the gap would be longer than the gap."""
    half = length // 2
    ends = text[:half] + gap(len(text) - 2 * half) + text[len(text) - half :]
    return min(text, ends, key=len) if len(text) > length else text
