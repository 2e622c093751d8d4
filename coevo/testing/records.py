"""What `coevo test` reports and stores. Later releases must go on reading these."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

from coevo.errors import InputError, file_errors
from coevo.models.estimate import Estimate
from coevo.runs.case_records import CaseResult
from coevo.runs.scores import Difference, Rate
from coevo.skill.files import GITIGNORE
from coevo.store import FORMAT, Record, Text, load, require_empty, save, write_atomically

Status = Literal["passed", "failed", "not run"]
Kind = Literal["skill", "tests", "suite", "cases", "triggers"]
Cause = Literal["left out", "missing", "bad input", "unavailable", "cap"]
Outcome = Literal["passed", "failed", "bad input", "unavailable"]
NO_CHECKS = Rate.among([])


class NotRun(Record):
    cause: Cause
    reason: Text


class Amount(Record):
    """Of work that takes a model."""

    rollouts: int = 0
    rulings: int = 0
    choices: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})

    def __bool__(self) -> bool:
        return any(count for _, count in self)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for name, count in self if count)


class SkillTest(Record):
    """A pytest test, a case, a request of a trigger set, or the comparison with an earlier version."""

    name: Text
    status: Status
    detail: Text = ""
    """Why it failed, or was not run."""
    cause: Cause | None = None
    """Set if it was not run."""
    before: Status | None = None
    """With the earlier version, if that was tried."""
    tolerated: bool = False
    """It failed, but shows no regression, and so does not fail the command."""

    @classmethod
    def not_run(cls, name: str, why: NotRun) -> Self:
        return cls(name=name, status="not run", detail=why.reason, cause=why.cause)

    @classmethod
    def forecast(cls, name: str, uncached: Amount) -> Self:
        reason = f"It would pay for {uncached}." if uncached else "It is cached."
        return cls.not_run(name, NotRun(cause="left out", reason=reason))

    @property
    def fails(self) -> bool:
        return self.status == "failed" and not self.tolerated


class Part(Record):
    """The tests of one kind that a skill has. `skill` stands for one that could not be tested at all."""

    kind: Kind
    tests: tuple[SkillTest, ...]
    by_code: Rate = NO_CHECKS
    by_model: Rate = NO_CHECKS
    """These two count each check of each try, and none of the earlier version's."""
    cached: Amount = Amount()
    uncached: Amount = Amount()
    """These two are as the cache stood before, and include the earlier version."""
    difference: Difference | None = None
    rollouts: tuple[CaseResult, ...] = ()
    earlier_rollouts: tuple[CaseResult, ...] = ()

    @classmethod
    def not_run(cls, kind: Kind, names: Iterable[str], why: NotRun) -> Self:
        return cls(kind=kind, tests=tuple(SkillTest.not_run(name, why) for name in names))


class SkillResult(Record):
    name: str
    """The nearest that the specification allows."""
    path: Text
    against: Text | None = None
    """The earlier version that it was compared with."""
    notes: tuple[Text, ...] = ()
    parts: tuple[Part, ...]

    @property
    def tests(self) -> list[SkillTest]:
        return [test for part in self.parts for test in part.tests]


class SkillTestResults(Record):
    """results.json: what the latest command found. The folder may also hold rollouts of earlier ones."""

    format: int = FORMAT
    outcome: Outcome
    folder: Path
    dry_run: bool
    by_code: Rate
    by_model: Rate
    tokens: int
    cost: float | None
    """What this command spent, in US dollars. None if only models with no known price answered."""
    notes: tuple[Text, ...]
    errors: tuple[Text, ...]
    """In full, and each once: what kept tests from running."""
    skills: tuple[SkillResult, ...]
    estimate: Estimate | None = None
    """Of what is not cached. Only a dry run has one."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def tests(self) -> list[SkillTest]:
        return [test for skill in self.skills for test in skill.tests]


def outcome_of(tests: Sequence[SkillTest]) -> Outcome:
    """A command that found nothing to run has not passed."""
    causes = {test.cause for test in tests}
    if "unavailable" in causes:
        return "unavailable"
    if "bad input" in causes or causes <= {"missing"}:
        return "bad input"
    return "failed" if "cap" in causes or any(test.fails for test in tests) else "passed"


def total(rates: Iterable[Rate]) -> Rate:
    count, of = map(sum, zip((0, 0), *((rate.count, rate.of) for rate in rates), strict=True))
    return Rate(count=count, of=of, rate=count / of if of else None)


class _Info(Record):
    format: int = FORMAT


class CacheFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "test-cache.json"
        self.results_file = self.path / "results.json"

    def require_usable(self) -> None:
        with file_errors(self.path):
            load(self.info_file, _Info) if self.info_file.exists() else require_empty(self.path)

    def begin(self) -> None:
        """For whoever holds its lock. Ignored, it is no part of a repository or a skill that it lies in."""
        save(self.info_file, _Info())
        write_atomically(self.path / GITIGNORE, "*\n")
        self.results_file.unlink(missing_ok=True)

    def results(self) -> SkillTestResults:
        if not self.results_file.exists():
            raise InputError(f"{self.path} has no results yet. Run the same `coevo test` again to go on.")
        return load(self.results_file, SkillTestResults)
