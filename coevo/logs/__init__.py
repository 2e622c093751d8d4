"""Reading agents' logs as redacted episodes. There is a module for each format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from coevo.errors import InputError
from coevo.logs.episodes import Episode
from coevo.logs.finding import Unread, scan

__all__ = ["Unread", "read_logs", "scan"]


def read_logs(paths: Iterable[Path]) -> Iterator[Episode]:
    """One episode for each session in the files and folders. Raises if a log cannot be read."""
    episodes: dict[str, Episode] = {}
    for found in scan(paths):
        if isinstance(found, Unread):
            raise InputError(found.reason)
        episodes[found.id] = episodes.get(found.id, found).merged(found)
    yield from episodes.values()
