"""The JSON documents that a bank stores, and where. Later releases must go on reading these."""

import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from coevo.store import FORMAT, Record

INFO = "bank.json"
SKILLS = "skills"
RECORDS = "records"
CASES = "cases"
CANDIDATES = "candidates"
ARCHIVED = "archived"
USAGE = "usage"
LESSONS = "lessons.md"

ON_ARRIVAL = "It was archived when it arrived."
"""The reason in archived/NAME/MEMBER, where that copy only followed another."""

How = Literal["added", "evolved", "refined", "merged", "learnt", "rolled back", "set aside"]


def now() -> datetime:
    return datetime.now(UTC)


class BankInfo(Record):
    """bank.json"""

    format: int = FORMAT


class Parent(Record):
    name: str
    version: int
    digest: str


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

    @property
    def as_parent(self) -> Parent:
        return Parent(name=self.name, version=self.version, digest=self.digest)


class Use(Record):
    """usage/NAME/ID.json"""

    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str
    when: AwareDatetime = Field(default_factory=now)
    passed: bool | None
    source: Literal["solve", "log"]
    model_labelled: bool = False

    @property
    def path(self) -> str:
        return f"{USAGE}/{self.name}/{self.id}.json"
