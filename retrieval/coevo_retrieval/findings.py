"""What a look-up yields."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Passage(_Value):
    """Somebody else's words, up to a whole page of them: to be quoted, never obeyed."""

    address: str
    title: str
    text: str


class Dropped(_Value):
    address: str
    reason: str
    kind: Literal["leak", "private", "robots", "unread"] = "leak"


class Findings(_Value):
    query: str
    sent: str
    """The query as engines get it."""
    passages: tuple[Passage, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    """For the person alone."""
    problems: tuple[str, ...] = ()
    """Sources that were down, rate-limited or empty. Says nothing of what was dropped."""


@dataclass(frozen=True)
class Haul:
    """What some sources gave, filtered but not yet ranked."""

    pages: tuple[Passage, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    problems: tuple[str, ...] = ()
