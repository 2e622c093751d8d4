"""From rollouts to pass rates and paired differences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import fmean

from toolz import groupby

from coevo.evaluation.records import BASELINE, Design, Difference, RolloutResult, Score
from coevo.runs.records import Rate
from coevo.runs.scores import Pair, paired
from coevo.settings import AgentName

Rollouts = Sequence[RolloutResult]


def scores(design: Design, rollouts: Rollouts) -> tuple[Score, ...]:
    of = defaultdict(list, groupby(lambda each: (each.agent, each.model, each.arm), rollouts))
    return tuple(
        _score(agent, model, arm, of[agent, model, arm], of[agent, model, BASELINE])
        for agent, model, arm in product(design.agents, design.models, design.arms)
    )


def difference(arm: Rollouts, baseline: Rollouts) -> Difference | None:
    """None if no rollout has its pair."""

    def passes(rollouts: Rollouts) -> dict[Pair, float]:
        return {Pair(r.task, r.case, r.repeat): r.outcome == "passed" for r in rollouts if r.judged}

    return paired(passes(arm), passes(baseline), "tasks")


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
