"""Finding the logs at the paths that a user names, and nowhere else."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from coevo.errors import InputError
from coevo.logs import harbor, own
from coevo.logs.episodes import Episode
from coevo.logs.folders import contents
from coevo.logs.formats import KNOWN, may_be_a_log, read_session
from coevo.models.journal import JOURNAL_FILE
from coevo.runs.folder import TRAJECTORY, TRIAL

_LAYOUTS: tuple[tuple[set[str], Callable[[Path], Iterable[Episode]]], ...] = (
    ({"run.json", JOURNAL_FILE}, own.read_run),
    ({own.SOLVED, TRAJECTORY}, own.read_solved),
    ({TRIAL, TRAJECTORY}, own.read_trial),
    ({JOURNAL_FILE, TRAJECTORY}, lambda _: ()),  # a trial with no verdict yet, maybe on a hidden instance
    ({f"{harbor.AGENT}/", harbor.RESULT}, harbor.read_trial),
)
"""A folder that holds these names is read as a whole, and nothing else in it is."""


@dataclass(frozen=True)
class Unread:
    reason: str
    """Names the log."""


def scan(paths: Iterable[Path]) -> Iterator[Episode | Unread]:
    """One log at a time. A session comes once for each copy. Raises if the paths hold no session."""
    named = [path.expanduser() for path in paths]
    for path in named:
        if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (these never raise)
            raise InputError(f"{path}: no such file or folder.")
    found = (each for path in named for each in _guarded(_folder if path.is_dir() else _named_file, path))
    unread: list[Unread] = []
    for each in found:
        if isinstance(each, Episode):
            return chain(unread, [each], found)
        unread.append(each)
    nothing = f"No session of {KNOWN}, and no finished run, is in {', '.join(map(str, named))}."
    raise InputError(unread[0].reason if unread else nothing)


def _guarded(read: Callable[[Path], Iterable[Episode | Unread]], path: Path) -> Iterator[Episode | Unread]:
    try:
        yield from read(path)
    except InputError as error:
        yield Unread(str(error))


def _folder(folder: Path) -> Iterator[Episode | Unread]:
    files, folders = contents(folder)
    names = {file.name for file in files} | {f"{each.name}/" for each in folders}
    for layout, read in _LAYOUTS:
        if layout <= names:
            yield from read(folder)
            return
    for file in filter(may_be_a_log, files):
        yield from _guarded(_file, file)
    for each in folders:
        yield from _guarded(_folder, each)


def _file(file: Path, named: bool = False) -> Iterator[Episode]:
    session = read_session(file)
    if session and (episode := session.episode()):
        yield episode
    elif session and session.unreadable and not session.records:
        raise InputError(f"{file}: damaged. It starts as a log, but nothing in it can be read.")
    elif named and not session:
        raise InputError(f"{file}: not a log of {KNOWN}, in UTF-8.")


def _named_file(file: Path) -> Iterator[Episode]:
    return _file(file, named=True)
