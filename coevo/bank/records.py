"""The JSON documents that a bank stores, and where. Later releases must go on reading these."""

import secrets
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import AwareDatetime, Field

from coevo.runs.scores import Rate, Tally
from coevo.store import FORMAT, Record

INFO = "bank.json"
SKILLS = "skills"
RECORDS = "records"
REGRESSIONS = "cases"
PENDING = "candidates"
ARCHIVED = "archived"
USAGE = "usage"
DECISIONS = "decisions"
LESSONS = "lessons.md"

ON_ARRIVAL = "It was archived when it arrived."
"""The reason in archived/NAME/MEMBER, where that copy only followed another."""

How = Literal["added", "evolved", "refined", "merged", "learnt", "rolled back", "set aside"]


def now() -> datetime:
    return datetime.now(UTC)


class BankInfo(Record):
    format: int = FORMAT


class Parent(Record):
    name: str
    version: int
    digest: str


class CaseFigures(Record):
    """How an agent did with a version. A model's rulings are among the checks."""

    digest: str
    """Of the files that were tried."""
    passed: Rate
    score: float
    """The share of its checks that a rollout passes, on average."""
    in_words: str

    @classmethod
    def of(cls, digest: str, which: str, tally: Tally) -> Self:
        words = f"On {which}, it passes {tally.score:.0%} of the checks: {tally}."
        return cls(digest=digest, passed=tally.cases, score=tally.score, in_words=words)


class Entry(Record):
    """records/NAME.json: one version of a skill. The earlier ones are in git's history of this file."""

    name: str
    description: str
    version: int = 0
    """0 until it is published."""
    digest: str
    how: How
    parents: tuple[Parent, ...] = ()
    tasks: tuple[str, ...] = ()
    """The keys of the tasks that its lineage was evolved on."""
    oracle_calls: int = 0
    """Over its whole lineage."""
    tested: bool = False
    gate: str = ""
    """What the gate ran and found."""
    logs: tuple[str, ...] = ()
    """Those that it was learnt from."""
    made: AwareDatetime = Field(default_factory=now)
    cases: CaseFigures | None = None

    @property
    def as_parent(self) -> Parent:
        return Parent(name=self.name, version=self.version, digest=self.digest)


class Use(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str
    when: AwareDatetime = Field(default_factory=now)
    passed: bool | None
    source: Literal["solve", "log"]
    model_labelled: bool = False

    @property
    def path(self) -> str:
        return f"{USAGE}/{self.name}/{self.id}.json"


class Comparison(Record):
    """Fresh agents on one case that was rebuilt from a log."""

    log: str
    kept_back: bool
    """The log was held out: the editor did not see it."""
    trials: int
    old: int
    """Rollouts passed with the old version, or with no skill."""
    new: int
    never_loaded: int = 0
    """Of `new`, those in which a real agent never loaded the skill. They show no gain."""
    agent: str | None = None
    """A real agent's name, version and model."""


class Decision(Record):
    """What `learn` decided. The key stands for the skill's version and the failures that were weighed."""

    format: int = FORMAT
    key: str
    skill: str | None
    """None if the logs used none, and none was proposed."""
    request: str = ""
    """Of one of the logs."""
    action: Literal["refine", "create", "skip"] = "skip"
    status: Literal["published", "candidate", "skipped", "proposed", "unfinished"] = "skipped"
    """The last two are never stored: `proposed` is of a dry run, and `unfinished` is tried again."""
    reason: str
    gate: str = ""
    failures: tuple[str, ...] = ()
    """The logs that this is the answer to."""
    cited: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    digest: str | None = None
    """Of the skill that was proposed, and tested."""
    candidate: str | None = None
    diff: str = ""
    made: AwareDatetime = Field(default_factory=now)

    @property
    def path(self) -> str:
        return f"{DECISIONS}/{self.key}.json"
