"""Results in words, the same in a terminal and on a page."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from toolz import groupby

from coevo.evaluation.records import BASELINE, OWN_AGENT, Evaluation, RolloutResult, Score
from coevo.runs.records import Rate

COLUMNS = ("passed", "rate", "on instances", "errors", "opened", "ran", "tokens", "seconds")


@dataclass(frozen=True)
class Table:
    """The arms of one agent on one model."""

    agent: str
    model: str
    scores: list[Score]
    rollouts: list[RolloutResult]

    @property
    def caption(self) -> str:
        return f"Agent: {self.agent}. Model: {self.model}."


def tables(results: Evaluation) -> Iterator[Table]:
    for (agent, model), scores in groupby(lambda score: (score.agent, score.model), results.scores).items():
        programs = " and ".join(sorted({program for score in scores for program in score.programs}))
        rollouts = [each for each in results.trials if (each.agent, each.model) == (agent, model)]
        yield Table(OWN_AGENT if agent == "coevo" else programs or agent, model, scores, rollouts)


def figures(score: Score) -> tuple[str, ...]:
    """In the order of `COLUMNS`. Tokens and seconds are means over the judged rollouts."""
    return (
        _share(score.passed),
        _number(score.passed.rate, ".0%"),
        _share(score.passed_on_instances),
        str(score.errors),
        _share(score.opened),
        _share(score.ran),
        _number(score.mean_tokens, ",.0f"),
        _number(score.mean_seconds, ".1f"),
    )


def comparison(score: Score) -> str | None:
    if (found := score.difference) is None:
        return None if score.arm == BASELINE else "not compared, since no rollout has a judged pair."
    return found.described("no skill")


def labels(score: Score) -> str:
    effects = f"; effect: {_counts(score.effects)}" if score.arm != BASELINE else ""
    return _counts(score.modes) + effects


def notes(results: Evaluation) -> Iterator[str]:
    yield from results.design.notes
    for score in results.scores:
        if score.agent != "coevo" and score.opened.of and not score.opened.count:
            who = f"{score.agent} on {score.model}"
            yield f"{who} never loaded {score.arm}, so that arm shows nothing of what the skill can do."
    if results.stopped:
        yield f"{results.stopped} Rollouts done: {len(results.trials)} of {results.planned}."
    if errors := [rollout for rollout in results.trials if not rollout.judged]:
        first = errors[0].reason.partition("\n")[0]  # the rest may quote the hidden tests' log
        yield f"Rollouts that ended in an error, and are in no rate: {len(errors)}. The first: {first}"
    judged = [rollout for rollout in results.trials if rollout.judged]
    if 0 < (unlabelled := sum(rollout.label is None for rollout in judged)) < len(judged):
        yield f"Judged rollouts with no label: {unlabelled}."
    elif unlabelled:
        yield "No rollout has a label."


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n} {name}" for name, n in Counter(dict(sorted(counts.items()))).most_common())


def _share(rate: Rate) -> str:
    return f"{rate.count}/{rate.of}" if rate.of else "-"


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
