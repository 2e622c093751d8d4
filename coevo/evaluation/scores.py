"""From rollouts to pass rates and paired differences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from statistics import fmean

from toolz import groupby

from coevo.evaluation.records import BASELINE, Design, Difference, RolloutResult, Score, Verdict
from coevo.runs.records import Rate
from coevo.settings import AgentName

Rollouts = Sequence[RolloutResult]

ENOUGH_TASKS = 10
"""From this many on, whole tasks are resampled, and the interval speaks of other tasks like them."""
_ALPHA = 0.05


def scores(design: Design, rollouts: Rollouts) -> tuple[Score, ...]:
    of = defaultdict(list, groupby(lambda each: (each.agent, each.model, each.arm), rollouts))
    return tuple(
        _score(agent, model, arm, of[agent, model, arm], of[agent, model, BASELINE])
        for agent, model, arm in product(design.agents, design.models, design.arms)
    )


def difference(arm: Rollouts, baseline: Rollouts) -> Difference | None:
    """None if no rollout has its pair."""
    from scipy import stats  # it takes a second

    unaided = {(t.case, t.repeat): t.outcome == "passed" for t in baseline if t.judged}
    gains = {
        rollout: int(rollout.outcome == "passed") - unaided[rollout.case, rollout.repeat]
        for rollout in arm
        if rollout.judged and (rollout.case, rollout.repeat) in unaided
    }
    if not gains:
        return None

    def means(group: Callable[[RolloutResult], str]) -> dict[str, float]:
        return {name: fmean(gains[r] for r in some) for name, some in sorted(groupby(group, gains).items())}

    by_task = means(lambda rollout: rollout.task)
    over_tasks = len(by_task) >= ENOUGH_TASKS
    units = sorted(by_task.values() if over_tasks else map(float, gains.values()))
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
        resampled="tasks" if over_tasks else "pairs",
        p_value=p_value,
        verdict=_verdict(interval, p_value),
        worse=tuple(case for case, gain in means(lambda rollout: rollout.case).items() if gain < 0),
    )


def _verdict(interval: tuple[float, float] | None, p_value: float) -> Verdict:
    """The bootstrap alone is sure of itself after two pairs that agree, so the sign test must concur."""
    if interval is None or p_value >= _ALPHA or interval[0] <= 0 <= interval[1]:
        return "no clear difference"
    return "helps" if interval[0] > 0 else "harms"


def _score(agent: AgentName, model: str, arm: str, rollouts: Rollouts, baseline: Rollouts) -> Score:
    judged = [rollout for rollout in rollouts if rollout.judged]
    labels = [rollout.label for rollout in judged if rollout.label]
    return Score(
        agent=agent,
        programs=tuple(sorted({rollout.program for rollout in judged if rollout.program})),
        model=model,
        arm=arm,
        passed=_rate(rollout.outcome == "passed" for rollout in judged),
        passed_on_instances=_rate(rollout.outcome == "passed" for rollout in judged if rollout.instance),
        errors=len(rollouts) - len(judged),
        difference=None if arm == BASELINE else difference(rollouts, baseline),
        opened=_rate(rollout.opened for rollout in judged),
        ran=_rate(rollout.ran for rollout in judged),
        mean_tokens=fmean(rollout.tokens for rollout in judged) if judged else None,
        mean_seconds=fmean(rollout.seconds for rollout in judged) if judged else None,
        modes=Counter(label.mode for label in labels),
        effects=Counter(label.effect for label in labels),
    )


def _rate(facts: Iterable[bool | None]) -> Rate:
    return Rate.among([fact for fact in facts if fact is not None])
