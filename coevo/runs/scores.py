"""Rates, and the paired difference between two arms with its interval."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, Self

from toolz import groupby

from coevo.store import Record

Verdict = Literal["helps", "harms", "no clear difference"]
ENOUGH_TASKS = 10
"""From this many on, whole tasks or cases are resampled, and the interval speaks of others like them."""
_ALPHA = 0.05
FEWEST_PAIRS = 6
"""With fewer, the sign test cannot reach `_ALPHA`, whatever they show."""
ONE_SIDED_ALPHA = _ALPHA / 2
_SHUFFLES = 10_000
Passes = Sequence[Sequence[bool]]
"""For each rollout on a case, whether it passed each check."""


class Rate(Record):
    count: int
    of: int
    rate: float | None

    @classmethod
    def among(cls, facts: Sequence[bool]) -> Self:
        return cls(count=sum(facts), of=len(facts), rate=sum(facts) / len(facts) if facts else None)

    def __str__(self) -> str:
        return f"{self.count} of {self.of}"


class Pair(NamedTuple):
    """Names a rollout and the one that it is compared with."""

    group: str
    """Its task or, where all are of one task, its case."""
    case: str
    repeat: int


class Difference(Record):
    """An arm's score less another's, over the pairs in which both were judged."""

    pairs: int
    mean: float
    interval: tuple[float, float] | None
    """95%, by the bootstrap. None if there is only one thing to resample."""
    resampled: Literal["tasks", "cases", "pairs"]
    p_value: float
    """Of a two-sided sign test on the same units."""
    verdict: Verdict
    worse: tuple[str, ...]
    """The cases in which the arm did worse."""

    def described(self, against: str) -> str:
        facts = [
            f"{100 * self.mean:+.0f} points against {against}, over {self.pairs} pair{'s' * (self.pairs > 1)}"
        ]
        if self.interval:
            low, high = (100 * end for end in self.interval)
            facts.append(f"95% interval {low:+.0f} to {high:+.0f}, resampling {self.resampled}")
        worse = f" Worse on: {', '.join(self.worse)}." if self.worse else ""
        leans = self.interval and self.interval[0] * self.interval[1] > 0
        unclear = self.verdict not in ("helps", "harms")
        unsure = f" Too few {self.resampled} differ to tell." if leans and unclear else ""
        return f"{self.verdict} ({'; '.join(facts)}; sign test p = {self.p_value:.2g}).{unsure}{worse}"


def paired(
    arm: Mapping[Pair, float], other: Mapping[Pair, float], groups: Literal["tasks", "cases"]
) -> Difference | None:
    """Each maps a rollout to its score, from 0 to 1. None if no rollout has its pair."""
    from scipy import stats  # it takes a second

    if not (gains := {pair: float(arm[pair] - other[pair]) for pair in arm if pair in other}):
        return None

    def means(group: Callable[[Pair], str]) -> dict[str, float]:
        found = sorted(groupby(group, gains).items())
        return {name: round(fmean(gains[pair] for pair in some), 9) for name, some in found}

    by_group = means(lambda pair: pair.group)
    over_groups = len(by_group) >= ENOUGH_TASKS
    units = sorted(by_group.values() if over_groups else gains.values())
    interval = None
    if len(units) > 1:
        sampled = stats.bootstrap((units,), fmean, confidence_level=1 - _ALPHA, method="percentile", rng=0)
        interval = float(sampled.confidence_interval.low), float(sampled.confidence_interval.high)
    better, changed = sum(unit > 0 for unit in units), sum(unit != 0 for unit in units)
    p_value = float(stats.binomtest(better, changed).pvalue) if changed else 1.0
    return Difference(
        pairs=len(gains),
        mean=fmean(units),
        interval=interval,
        resampled=groups if over_groups else "pairs",
        p_value=p_value,
        verdict=_verdict(interval, p_value),
        worse=tuple(case for case, gain in means(lambda pair: pair.case).items() if gain < 0),
    )


def _verdict(interval: tuple[float, float] | None, p_value: float) -> Verdict:
    """The bootstrap alone is sure of itself after two pairs that agree, so the sign test must concur."""
    if interval is None or p_value >= _ALPHA or interval[0] <= 0 <= interval[1]:
        return "no clear difference"
    return "helps" if interval[0] > 0 else "harms"


class Tally(Record):
    """Of one arm's rollouts on some cases. One in which a check could not be made is in `errors` alone."""

    cases: Rate
    """A case passes if most of its rollouts do."""
    rollouts: Rate
    """A rollout passes if all its checks do."""
    by_code: Rate
    by_model: Rate
    score: float
    """The share of its checks that a rollout passes, on average."""
    scores: dict[str, float]
    """The same, by case."""
    failed: tuple[str, ...]
    errors: int
    mean_tokens: float

    @property
    def passed(self) -> bool:
        return self.cases.of > 0 and not self.failed

    def __str__(self) -> str:
        checks = ((self.by_code, "checks by code"), (self.by_model, "rulings by a model"))
        parts = [f"{self.rollouts} rollouts", *(f"{rate} {what}" for rate, what in checks if rate.of)]
        unjudged = f"; {self.errors} not judged" if self.errors else ""
        return f"{self.cases} cases pass ({', '.join(parts)}{unjudged})"


class CaseSummary(Record):
    """cases/summary.json: no skill, the first candidate and the frozen one, on the same cases."""

    held_out: bool
    """False if there were too few cases to hold any out, so that these are the generator's own."""
    no_skill: Tally
    before: Tally
    """The skill that the run began with, or else its first draft."""
    after: Tally
    arms: dict[Literal["no_skill", "before", "after"], str]
    """The name of each one's folders."""
    against_no_skill: Difference | None
    against_before: Difference | None
    """None if the two are one skill."""
    met_with_no_skill: Rate
    """Of the expectations. Each of these shows nothing of the skill."""
    set_aside: Tally | None = None
    """The best revision, if it did worse here than the original, which was therefore kept."""


def chance_of_losses(cases: Iterable[tuple[Passes, Passes]]) -> float:
    """How often noise alone would lose as many passes. A gain on one check makes up for no loss on another.

    Each case has the rollouts of an earlier and a later version. They are shuffled between the two.
    """
    import numpy as np

    random, lost = np.random.default_rng(0), np.zeros(_SHUFFLES)
    for before, after in cases:
        passes = np.array([*before, *after], dtype=float)
        weights = np.array([*[1 / len(before)] * len(before), *[-1 / len(after)] * len(after)])
        shuffled = random.permuted(np.tile(weights, (_SHUFFLES - 1, 1)), axis=1)
        lost += (np.vstack([weights, shuffled]) @ passes).clip(min=0).sum(axis=1)
    return float(np.mean(lost >= lost[0] - 1e-9))
