"""What some work is likely to take, before any of it is paid for.

The ranges are those of the bundled recordings, which `python -m benchmarks.estimates` holds them to.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from coevo.errors import InputError
from coevo.models.endpoint import Endpoint
from coevo.models.prices import cost_of
from coevo.settings import AnyRole, Settings
from coevo.store import Record

Range = tuple[float, float]

SECONDS_FOR_A_REPLY = (5, 30)
_WRITTEN = (0.05, 0.15)
"""The share of tokens that are the model's own."""


@dataclass(frozen=True)
class Work:
    role: AnyRole
    tokens: Range
    replies: Range
    """Those that are waited for one after another."""

    def times(self, least: float, most: float | None = None, at_once: int = 1) -> Self:
        counts = least, least if most is None else most
        waves = [math.ceil(count / at_once) for count in counts]
        tokens = self.tokens[0] * counts[0], self.tokens[1] * counts[1]
        return replace(self, tokens=tokens, replies=(self.replies[0] * waves[0], self.replies[1] * waves[1]))


RULING = Work("judge", (600, 1_500), (1, 1))
LABEL = Work("labeller", (1_000, 5_000), (1, 1))


def rollout(agent: str) -> Work:
    """A real agent sends a long prompt of its own with every turn."""
    return Work("fresh_agent", *(((700, 8_000), (1, 4)) if agent == "coevo" else ((13_000, 35_000), (3, 6))))


def choice(agent: str) -> Work:
    """Of a skill, for one request."""
    return Work("fresh_agent", (300, 1_500) if agent == "coevo" else (5_000, 25_000), (1, 2))


class Estimate(Record):
    """Each is a likely least and most."""

    tokens: tuple[int, int] = (0, 0)
    dollars: Range | None = (0, 0)
    """None if a model has no known price."""
    minutes: Range = (0, 0)

    @classmethod
    def of(cls, works: Iterable[Work], settings: Settings) -> Self:
        return sum(
            (cls._of(work, settings) for work in works if work.tokens[1] and not settings.replay), cls()
        )

    @classmethod
    def _of(cls, work: Work, settings: Settings) -> Self:
        low, high = (
            _cost(work.role, tokens, share, settings)
            for tokens, share in zip(work.tokens, _WRITTEN, strict=True)
        )
        least, most = (n * seconds / 60 for n, seconds in zip(work.replies, SECONDS_FOR_A_REPLY, strict=True))
        dollars = None if low is None or high is None else (low, high)
        return cls(
            tokens=(round(work.tokens[0]), round(work.tokens[1])), dollars=dollars, minutes=(least, most)
        )

    def __add__(self, other: Self) -> Self:
        def summed(one: Range, two: Range) -> Range:
            return one[0] + two[0], one[1] + two[1]

        tokens = self.tokens[0] + other.tokens[0], self.tokens[1] + other.tokens[1]
        dollars = self.dollars and other.dollars and summed(self.dollars, other.dollars)
        return type(self)(tokens=tokens, dollars=dollars, minutes=summed(self.minutes, other.minutes))

    def side_by_side(self, at_once: int) -> Self:
        return self.model_copy(update={"minutes": tuple(minutes / at_once for minutes in self.minutes)})

    def __str__(self) -> str:
        if not self.tokens[1]:
            return "no call to a model"
        tokens = " to ".join(f"{float(f'{count:.2g}'):,.0f}" for count in self.tokens)
        dollars = "${:,.2f} to ${:,.2f}".format(*self.dollars) if self.dollars else "no known price"
        least, most = (math.ceil(minutes) for minutes in self.minutes)
        minutes = f"{least:,} to {most:,} minutes" if most > 1 else "about a minute"
        return f"{tokens} tokens, {dollars}, {minutes}"


def _cost(role: AnyRole, tokens: float, written: float, settings: Settings) -> float | None:
    with suppress(InputError):  # a name that litellm cannot place is explained where it is used
        if model := settings.model_for(role):
            endpoint = Endpoint(model, settings.for_role(role))
            return cost_of(endpoint, round(tokens * (1 - written)), round(tokens * written))
    return None
