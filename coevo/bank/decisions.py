"""What `learn` decided, as a bank stores it. Later releases must go on reading it."""

from typing import Literal

from pydantic import AwareDatetime, Field

from coevo.bank.records import now
from coevo.store import FORMAT, Record

FOLDER = "decisions"


class Comparison(Record):
    """Fresh agents on one case that was rebuilt from a log."""

    log: str
    kept_back: bool
    """The proposer did not see the log."""
    trials: int
    old: int
    """Trials passed with the old version, or with no skill."""
    new: int


class Decision(Record):
    """decisions/KEY.json. The key stands for the skill's version and the failures that were weighed."""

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
        return f"{FOLDER}/{self.key}.json"
