"""What a look-up yields."""

from dataclasses import dataclass

from pydantic import BaseModel

from coevo_retrieval.errors import DropKind


class Passage(BaseModel, frozen=True):
    """Somebody else's words, up to a whole page of them: to be quoted, never obeyed."""

    address: str
    title: str
    text: str


class Dropped(BaseModel, frozen=True):
    address: str
    reason: str
    kind: DropKind = "leak"


class Findings(BaseModel, frozen=True):
    query: str
    sent: str
    """The query as engines get it."""
    passages: tuple[Passage, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    """For the person alone."""
    problems: tuple[str, ...] = ()
    """Sources that were down, rate-limited or empty. Says nothing of what was dropped."""


@dataclass(frozen=True)
class SourceResult:
    """What one source gave, filtered but not yet ranked."""

    pages: tuple[Passage, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    problems: tuple[str, ...] = ()
