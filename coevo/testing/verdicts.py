"""From a model's several tries to one verdict, and from two versions' verdicts to a regression."""

from collections.abc import Iterable, Mapping, Sequence

from coevo.runs.scores import FEWEST_PAIRS, Difference
from coevo.testing.records import NotRun, SkillTest

Tries = Sequence[bool | NotRun]
COMPARISON = "no regression"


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
) -> list[SkillTest]:
    """The tests, and then the comparison. With no `difference`, the versions are alike to a model.

    A test that has begun to fail is tolerated only if the comparison has passed, and so takes it for noise.
    """
    comparison = _comparison(difference, unfinished)
    before: Mapping[str, str] = {test.name: test.status for test in earlier}

    def held_to_before(test: SkillTest) -> SkillTest:
        is_excused = before[test.name] == "failed" or comparison.status == "passed"
        changes = {"before": before[test.name], "tolerated": test.status == "failed" and is_excused}
        return test.model_copy(update=changes)

    return [*map(held_to_before, tests), comparison]


def _comparison(difference: Difference | None, unfinished: NotRun | None) -> SkillTest:
    found = difference.described("the earlier version") if difference else ""
    if difference and difference.verdict == "harms":
        return SkillTest(name=COMPARISON, status="failed", detail=found)
    if unfinished:
        return SkillTest.not_run(COMPARISON, unfinished)
    if difference and difference.pairs < FEWEST_PAIRS:
        reason = (
            f"It takes {FEWEST_PAIRS} pairs of tries to tell a regression from noise, and this has "
            f"{difference.pairs}. So whatever has begun to fail counts. Raise --rollouts."
        )
        return SkillTest.not_run(COMPARISON, NotRun(cause="left out", reason=reason))
    return SkillTest(name=COMPARISON, status="passed", detail=found or "A model is shown the same of both.")
