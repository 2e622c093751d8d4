"""Sessions that repeat one another's history, as a fork does its parent's, are one conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scipy.cluster.hierarchy import DisjointSet

from coevo.files import digest
from coevo.logs.episodes import Episode, Outcome

_PRECEDENCE = ("failure", "success", "unknown")
_REQUEST_CHARACTERS = 2000


@dataclass(frozen=True)
class Summary:
    """As much of an episode as it takes to group it, so that a bank's logs need not fit in memory."""

    id: str
    user: str
    skills: tuple[str, ...]
    outcome: Outcome
    request: str
    digest: str
    when: float
    history: tuple[str, ...] = ()
    opening: str = ""
    """When and how it began, which Claude Code copies into a fork."""
    is_format_1: bool = False
    """That format kept no `history`, so only the opening can tell."""

    @classmethod
    def of(cls, episode: Episode) -> Self:
        opening = ""
        if episode.agent == "claude-code" and episode.started:
            opening = digest(episode.started.isoformat(), *(step.text for step in episode.steps[:2]))
        when = episode.started.timestamp() if episode.started else 0
        request = episode.request[:_REQUEST_CHARACTERS]
        about = episode.id, episode.user, episode.skills, episode.outcome
        return cls(*about, request, episode.digest, when, episode.history, opening, episode.format == 1)


def conversations(logs: Sequence[Summary]) -> dict[str, str]:
    """For each episode's id, a name that it shares with just those of its conversation."""
    old_openings = {log.opening for log in logs if log.is_format_1 and log.opening}
    sets = DisjointSet(log.id for log in logs)
    for log in logs:
        for mark in (*log.history, *old_openings & {log.opening}):
            sets.add(mark)
            sets.merge(log.id, mark)
    return {log.id: sets[log.id] for log in logs}


def precedence(outcome: Outcome, name: str) -> tuple[int, str]:
    """The least speaks for its conversation. A fork that went well does not undo a failure."""
    return _PRECEDENCE.index(outcome), name
