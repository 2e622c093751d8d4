"""What model calls have used. All spend is summed here."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coevo.errors import InputError
from coevo.models.journal import read_journal
from coevo.models.reply import Reply


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    """In US dollars."""
    unpriced: frozenset[str] = frozenset()
    """Models whose calls `cost` leaves out."""

    @classmethod
    def of(cls, replies: Iterable[Reply]) -> Self:
        paid = list(replies)
        unpriced = frozenset(reply.model for reply in paid if reply.cost is None)
        return cls(len(paid), sum(r.tokens for r in paid), sum(r.cost or 0 for r in paid), unpriced)

    @classmethod
    def in_journals(cls, journals: Iterable[Path]) -> Self:
        replies: list[Reply] = []
        for journal in filter(Path.exists, journals):
            with suppress(InputError):  # whoever goes on with a damaged one is told
                replies += (exchange.reply for exchange in read_journal(journal))
        return cls.of(replies)

    @property
    def known_cost(self) -> float | None:
        """None while only models with no known price have answered."""
        return None if self.unpriced and not self.cost else self.cost
