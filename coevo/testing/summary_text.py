"""The results in plain words, for a terminal and for Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import indent

from toolz import groupby

from coevo.errors import some
from coevo.testing.records import Amount, Part, SkillResult, SkillTest, SkillTestResults
from coevo.testing.verdicts import COMPARISON

COUNTED = ("passed", "failed", "failed with no regression", "not run")


def counted(tests: Iterable[SkillTest]) -> Counter[str]:
    return Counter(COUNTED[2] if test.tolerated else test.status for test in tests)


def counts(tests: Iterable[SkillTest]) -> str:
    found = counted(tests)
    return ", ".join(f"{found[name]} {name}" for name in COUNTED if found[name])


def skill_lines(skill: SkillResult, dry_run: bool = False) -> Iterator[str]:
    yield skill.path + (f", against {skill.against}" if skill.against else "")
    yield from (f"  {note}" for note in skill.notes)
    for part in skill.parts:
        yield f"  {part.kind:<9}{_headline(part, dry_run)}".rstrip()
        yield from (indent(text, "    ") for text in _details(part))


def closing_lines(results: SkillTestResults) -> Iterator[str]:
    yield from results.notes
    skills = f"{len(results.skills)} skill{'s' * (len(results.skills) != 1)}"
    parts = [part for skill in results.skills for part in skill.parts]
    if results.dry_run:
        uncached, cached = (
            sum((getattr(p, name) for p in parts), Amount()) for name in ("uncached", "cached")
        )
        yield f"{skills}. It would pay for {uncached or 'nothing'}." + (
            f" Cached: {cached}." if cached else ""
        )
        if uncached:
            yield f"Likely: {results.estimate}."
        return
    yield f"{skills}: {counts(results.tests)}." + (" Nothing was tested." if ran_nothing(results) else "")
    checks = ((results.by_code, "checks by code"), (results.by_model, "checks by a model"))
    if passed := " and ".join(f"{rate} {what}" for rate, what in checks if rate.of):
        yield f"{passed} passed."
    if results.tokens:
        yield f"Spent: {results.tokens:,} tokens" + (
            "." if results.cost is None else f", ${results.cost:.2f}."
        )


def ran_nothing(results: SkillTestResults) -> bool:
    return results.passed and all(test.status == "not run" for test in results.tests)


def failure(test: SkillTest) -> str:
    """With what the earlier version did."""
    before = {"passed": "It passed before.", "failed": "It failed before too."}.get(test.before or "")
    noise = "That may be noise." if test.tolerated and test.before == "passed" else ""
    return " ".join(filter(None, [before, noise, test.detail]))


def _headline(part: Part, dry_run: bool) -> str:
    if dry_run:
        amounts = ((part.uncached, "to pay for"), (part.cached, "cached"))
        return "; ".join(f"{what}: {amount}" for amount, what in amounts if amount)
    return counts(part.tests) + (f" (cached: {part.cached})" if part.cached else "")


def _details(part: Part) -> Iterator[str]:
    for test in part.tests:
        if test.status == "failed":
            first, *rest = failure(test).splitlines()
            title = f"{'FAILED' if test.fails else 'failed'} {test.name}: {first}"
            yield "\n".join([title, *(f"  {line}" for line in rest)])
        elif test.status == "passed" and test.name == COMPARISON and test.detail:
            yield f"all in all: {test.detail}"
    left = groupby(lambda test: test.detail, (test for test in part.tests if test.status == "not run"))
    for reason, tests in left.items():
        yield f"{some([test.name for test in tests], most=2 if part.kind == 'triggers' else 8)}: {reason}"
