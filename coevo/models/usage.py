"""What model calls have used. All spend is summed here."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from toolz import groupby

from coevo.errors import InputError
from coevo.models.journal import journals_in, read_journal
from coevo.models.reply import Reply
from coevo.store import Record


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    """In US dollars."""
    unpriced: frozenset[str] = frozenset()
    """Models whose calls `cost` leaves out."""
    cached: int = 0
    """Those of `tokens` that were read from a provider's cache."""

    @classmethod
    def of(cls, replies: Iterable[Reply]) -> Self:
        paid = list(replies)
        unpriced = frozenset(reply.model for reply in paid if reply.cost is None)
        tokens, cached = sum(r.tokens for r in paid), sum(r.cached for r in paid)
        return cls(len(paid), tokens, sum(r.cost or 0 for r in paid), unpriced, cached)

    @classmethod
    def in_journals(cls, journals: Iterable[Path]) -> Self:
        total = cls()
        for journal in filter(Path.exists, journals):
            replies: list[Reply] = []
            with suppress(InputError):  # whoever goes on with a damaged one is told
                replies += (exchange.reply for exchange in read_journal(journal))
            total += cls.of(replies)
        return total

    def __add__(self, other: Self) -> Self:
        calls, tokens, cost = self.calls + other.calls, self.tokens + other.tokens, self.cost + other.cost
        return type(self)(calls, tokens, cost, self.unpriced | other.unpriced, self.cached + other.cached)

    @property
    def capped_tokens(self) -> int:
        """What counts against a token cap. One from a cache counts a tenth, which is about what it costs."""
        return self.tokens - self.cached + self.cached // 10

    @property
    def known_cost(self) -> float | None:
        """None while only models with no known price have answered."""
        return None if self.unpriced and not self.cost else self.cost


class Spend(Record):
    """What one role used."""

    role: str
    models: tuple[str, ...]
    calls: int
    tokens: int
    cost: float | None
    """In US dollars. None if only models with no known price answered."""


def spend_by_role(folder: Path) -> tuple[Spend, ...]:
    """In a job's folder, with its rollouts. The most tokens come first."""
    exchanges = (
        each for journal in filter(Path.exists, journals_in(folder)) for each in read_journal(journal)
    )
    spends = []
    for role, own in groupby(lambda each: each.place.role, exchanges).items():
        used, models = Usage.of(each.reply for each in own), tuple(sorted({each.reply.model for each in own}))
        spends.append(
            Spend(role=role, models=models, calls=used.calls, tokens=used.tokens, cost=used.known_cost)
        )
    return tuple(sorted(spends, key=lambda spend: (-spend.tokens, spend.role)))
