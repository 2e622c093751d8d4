"""What is stored of cases, and of the rollouts on them. Later releases must go on reading these."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from toolz import groupby

from coevo.files import digest
from coevo.models.journal import ROLLOUTS
from coevo.runs.scores import Difference, Pair, Rate, Tally, paired
from coevo.store import Record, Text, load
from coevo.task.model import Source

RESULT = "result.json"
WORK = "work.json"
ARCHIVE = "result.tar"
"""These three are in a rollout's folder."""
NO_SKILL = "none"


def name_of(expectation: str) -> str:
    """By which roles can refer to it."""
    return f"expect_{digest(expectation)[:6]}"


class ListedCase(Record):
    name: str
    source: Source
    request: Text
    """Empty for the task's own."""
    expectations: tuple[Text, ...]
    held_out: bool


class CaseList(Record):
    """cases/N.json: a run's cases as they stand. Their files stay where they were written."""

    cases: tuple[ListedCase, ...] = ()
    expectations: tuple[Text, ...] = ()
    """They hold for every case."""
    retired: dict[str, str] = {}
    """Tests that no longer count on a case, each with the reason."""
    overturned: dict[str, Text] = {}
    """Fails that a referee turned into passes, each as PLACE/NAME with the reason."""
    changes: tuple[Text, ...] = ()
    """Each expectation that was added, reworded or dropped, and why."""

    @property
    def visible_expectations(self) -> list[str]:
        own = (text for case in self.cases if not case.held_out for text in case.expectations)
        return list(dict.fromkeys([*self.expectations, *own]))

    def adding(self, expectation: str, case: str | None, why: str) -> Self:
        """To the named case, or to all."""
        change = f"Added{f' to {case}' if case else ''}, {why}: {expectation}"
        cases = (
            each.model_copy(update={"expectations": _once([*each.expectations, expectation])})
            if each.name == case
            else each
            for each in self.cases
        )
        general = self.expectations if case else _once([*self.expectations, expectation])
        return self._with(cases, general, change)

    def replacing(self, old: str, new: str | None, why: str) -> Self:
        """Wherever it stands. With no `new`, it is dropped."""

        def replaced(expectations: Sequence[str]) -> tuple[str, ...]:
            return _once(new if text == old else text for text in expectations)

        cases = (case.model_copy(update={"expectations": replaced(case.expectations)}) for case in self.cases)
        change = f'Reworded, {why}: "{old}" is now "{new}"' if new else f"Dropped, {why}: {old}"
        return self._with(cases, replaced(self.expectations), change)

    def _with(self, cases: Iterable[ListedCase], general: tuple[str, ...], change: str) -> Self:
        changes = (*self.changes, change)
        return self.model_copy(update={"cases": tuple(cases), "expectations": general, "changes": changes})


def _once(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


class Output(Record):
    path: Text
    """From the working folder, if it is there."""
    change: Literal["added", "modified", "deleted", "reply"]
    text: Text | None
    """None unless it is text. Of a modified file, a patch."""
    cut: bool = False
    """The text is only its beginning."""


def within(outputs: Sequence[Output], room: int) -> tuple[Output, ...]:
    """The short ones stay whole, and the long ones share the rest of the room, which is in characters."""
    left, lengths = room, sorted(len(output.text or "") for output in outputs)
    while lengths and lengths[0] * len(lengths) <= left:
        left -= lengths.pop(0)
    share = left // len(lengths) if lengths else room
    return tuple(
        each.model_copy(update={"text": each.text[:share], "cut": True})
        if each.text and len(each.text) > share
        else each
        for each in outputs
    )


class Work(Record):
    """What one agent was asked and what it made, as the judge and a person are shown it."""

    request: Text
    workdir: str
    inputs: dict[Text, Text] | None
    """None if there is too much to show, or not all is text."""
    outputs: tuple[Output, ...]
    commands: tuple[Text, ...] = ()
    tokens: int = 0
    agent: str = ""
    model: str = ""
    loaded: bool | None = None
    ran: bool | None = None
    error: Text = ""
    """Why nothing could be kept of it."""


class CaseCheck(Record):
    name: Text
    by: Literal["code", "model"]
    status: Literal["passed", "failed", "not run"]
    expectation: Text = ""
    detail: Text = ""
    quote: Text = ""
    """What the judge cites. It was found in the work."""


class CaseResult(Record):
    """One rollout, graded."""

    case: str
    arm: str
    repeat: int
    place: Path
    """Its folder, from the job's."""
    held_out: bool
    checks: tuple[CaseCheck, ...]
    tokens: int = 0
    loaded: bool | None = None

    @property
    def failures(self) -> list[CaseCheck]:
        return [check for check in self.checks if check.status == "failed"]

    @property
    def judged(self) -> bool:
        """A check that could not be made leaves the verdict open, unless another has failed."""
        return bool(self.failures or (self.checks and all(c.status == "passed" for c in self.checks)))

    @property
    def passed(self) -> bool:
        return self.judged and not self.failures

    @property
    def score(self) -> float:
        return fmean(check.status == "passed" for check in self.checks if check.status != "not run")


def results_in(folder: Path) -> list[CaseResult]:
    """Of a job's folder, as each was last graded."""
    return [load(file, CaseResult) for file in sorted(folder.glob(f"{ROLLOUTS}/*/*/*/{RESULT}"))]


def tally(results: Sequence[CaseResult]) -> Tally:
    judged = [result for result in results if result.judged]
    by_case = groupby(lambda result: result.case, judged)
    passes = {case: 2 * sum(r.passed for r in some) > len(some) for case, some in by_case.items()}
    scores = {case: fmean(result.score for result in some) for case, some in by_case.items()}
    checks = [check for result in judged for check in result.checks if check.status != "not run"]
    return Tally(
        cases=Rate.among(list(passes.values())),
        rollouts=Rate.among([result.passed for result in judged]),
        by_code=Rate.among([check.status == "passed" for check in checks if check.by == "code"]),
        by_model=Rate.among([check.status == "passed" for check in checks if check.by == "model"]),
        score=fmean(scores.values() or [0]),
        scores=scores,
        failed=tuple(case for case, passed in passes.items() if not passed),
        errors=len(results) - len(judged),
        mean_tokens=fmean([result.tokens for result in results] or [0]),
    )


def difference(arm: Sequence[CaseResult], other: Sequence[CaseResult]) -> Difference | None:
    """In the share of checks passed, which tells apart two rollouts that both fail."""

    def scores(results: Sequence[CaseResult]) -> dict[Pair, float]:
        return {Pair(each.case, each.case, each.repeat): each.score for each in results if each.judged}

    return paired(scores(arm), scores(other), "cases")


def met_with_no_skill(results: Iterable[CaseResult]) -> dict[tuple[str, str], bool]:
    """By case and expectation: whether every rollout with no skill met it."""
    met: dict[tuple[str, str], bool] = {}
    for result in (result for result in results if result.arm == NO_SKILL):
        for check in (check for check in result.checks if check.by == "model"):
            key = result.case, check.expectation
            met[key] = met.get(key, True) and check.status == "passed"
    return met


class SpoiledOutput(Record):
    case: str
    kind: str
    description: Text
    place: Path
    caught: bool


class JudgeTrial(Record):
    """cases/judge/N.json: how the judge and the expectations stood up to being tested."""

    spoiled: tuple[SpoiledOutput, ...] = ()
    good_outputs: int = 0
    """The user's examples and samples that it was tried on."""
    vetted: tuple[Text, ...] = ()
    """Expectations on which it ruled alike twice, and by which it rejected no good output."""
