"""From a model's several tries to one verdict, and from two versions' verdicts to a regression."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from toolz import groupby

from coevo.errors import some
from coevo.runs.case_records import CaseResult
from coevo.runs.scores import FEWEST_PAIRS, ONE_SIDED_ALPHA, Difference, chance_of_losses
from coevo.testing.records import NotRun, SkillTest

Tries = Sequence[bool | NotRun]
COMPARISON = "no regression"
_FEWEST_TO_BE_SURE = 3
"""A case that passes half of the time flips in all of so many tries in one comparison of 64."""


def by_majority(name: str, tries: Tries, failure: str) -> SkillTest:
    """It passes if most tries do. Those that could not be made matter only if they could change that."""
    if 2 * tries.count(True) > len(tries):
        return SkillTest(name=name, status="passed")
    if 2 * tries.count(False) >= len(tries):
        return SkillTest(name=name, status="failed", detail=failure)
    return SkillTest.not_run(name, next(each for each in tries if isinstance(each, NotRun)))


def first_not_run(tries: Iterable[object]) -> NotRun | None:
    return next((each for each in tries if isinstance(each, NotRun)), None)


def compared(
    tests: Sequence[SkillTest],
    earlier: Sequence[SkillTest],
    difference: Difference | None,
    unfinished: NotRun | None,
    losses: str = "",
) -> list[SkillTest]:
    """The tests, and then the comparison. With no `difference`, the versions are alike to a model.

    A test that has begun to fail is tolerated only if the comparison has passed, and so takes it for noise.
    """
    comparison = _comparison(difference, unfinished, losses)
    before: Mapping[str, str] = {test.name: test.status for test in earlier}

    def held_to_before(test: SkillTest) -> SkillTest:
        is_excused = before[test.name] == "failed" or comparison.status == "passed"
        changes = {"before": before[test.name], "tolerated": test.status == "failed" and is_excused}
        return test.model_copy(update=changes)

    return [*map(held_to_before, tests), comparison]


def lost_checks(now: Sequence[CaseResult], earlier: Sequence[CaseResult]) -> str:
    """Names the checks that pass less often than before, if that is more than noise."""
    before, after = (groupby(lambda r: r.case, (r for r in arm if r.judged)) for arm in (earlier, now))
    cases, lost, broken = [], [], []
    for case in (case for case in before if case in after):
        passed = [
            [{c.name for c in r.checks if c.status == "passed"} for r in arm[case]] for arm in (before, after)
        ]
        checks = {check.name: check.expectation or check.name for check in before[case][0].checks}
        old, new = ([[name in names for name in checks] for names in arm] for arm in passed)
        cases.append((old, new))
        rates = zip(checks.values(), zip(*old, strict=True), zip(*new, strict=True), strict=True)
        lost += [f'"{text}" in {case}' for text, then, since in rates if fmean(since) < fmean(then)]
        is_flipped = all(r.passed for r in before[case]) and not any(r.passed for r in after[case])
        broken += [case] if is_flipped and min(len(old), len(new)) >= _FEWEST_TO_BE_SURE else []
    if lost and (chance := chance_of_losses(cases)) < ONE_SIDED_ALPHA:
        return (
            f"more checks have begun to fail than noise explains (p = {chance:.2g}): {some(lost)}. In all, "
        )
    return f"{some(broken)} always passed, and now never does. In all, " if broken else ""


def _comparison(difference: Difference | None, unfinished: NotRun | None, losses: str) -> SkillTest:
    found = difference.described("the earlier version") if difference else ""
    if difference and difference.verdict == "harms":
        return SkillTest(name=COMPARISON, status="failed", detail=found)
    if losses:
        return SkillTest(name=COMPARISON, status="failed", detail=losses + found)
    if unfinished:
        return SkillTest.not_run(COMPARISON, unfinished)
    if difference and difference.pairs < FEWEST_PAIRS:
        reason = (
            f"It takes {FEWEST_PAIRS} pairs of tries to tell a regression from noise, and this has "
            f"{difference.pairs}. So whatever has begun to fail counts. Raise --rollouts."
        )
        return SkillTest.not_run(COMPARISON, NotRun(cause="left out", reason=reason))
    return SkillTest(name=COMPARISON, status="passed", detail=found or "A model is shown the same of both.")
