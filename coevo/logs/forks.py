"""Sessions that repeat one another's history, as a fork does its parent's, are one conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scipy.cluster.hierarchy import DisjointSet

from coevo.files import digest
from coevo.logs.episodes import Episode, Outcome

_PRECEDENCE = ("failure", "success", "unknown")


@dataclass(frozen=True)
class Lineage:
    """What ties an episode to others."""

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
        return cls(episode.history, opening, episode.format == 1)


def conversations(episodes: Sequence[tuple[str, Lineage]]) -> dict[str, str]:
    """For each episode's id, a name that it shares with just those of its conversation."""
    old_openings = {lineage.opening for _, lineage in episodes if lineage.is_format_1 and lineage.opening}
    sets = DisjointSet(name for name, _ in episodes)
    for name, lineage in episodes:
        for mark in (*lineage.history, *old_openings & {lineage.opening}):
            sets.add(mark)
            sets.merge(name, mark)
    return {name: sets[name] for name, _ in episodes}


def precedence(outcome: Outcome, name: str) -> tuple[int, str]:
    """The least speaks for its conversation. A fork that went well does not undo a failure."""
    return _PRECEDENCE.index(outcome), name
