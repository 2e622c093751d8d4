"""Finding the logs at the paths that a user names, and nowhere else."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from coevo.errors import InputError
from coevo.logs.episodes import Episode
from coevo.logs.readers.folders import LAYOUTS
from coevo.logs.readers.format_detection import KNOWN, contents, may_be_a_log, read_session


class Unread(str):
    """Why a log could not be read. It names the log."""


Logs = Iterator[Episode | Unread]


def read_logs(paths: Iterable[Path]) -> list[Episode]:
    """One episode for each session in the files and folders. Raises if a log cannot be read."""
    episodes: dict[str, Episode] = {}
    for found in scan(paths):
        if isinstance(found, Unread):
            raise InputError(found)
        episodes[found.id] = episodes.get(found.id, found).merged(found)
    return list(episodes.values())


def scan(paths: Iterable[Path]) -> Logs:
    """One log at a time. A session comes once for each copy. Raises if the paths hold no session."""
    named = [path.expanduser() for path in paths]
    for path in named:
        if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (these never raise)
            raise InputError(f"{path}: no such file or folder.")
    found = chain(*(_guarded(_folder(path) if path.is_dir() else _file(path, named=True)) for path in named))
    unread: list[Unread] = []
    for each in found:
        if isinstance(each, Episode):
            return chain(unread, [each], found)
        unread.append(each)
    nothing = f"No session of {KNOWN}, and no finished run, is in {', '.join(map(str, named))}."
    raise InputError(unread[0] if unread else nothing)


def _guarded(found: Iterator[Episode | Unread | None]) -> Logs:
    """An error ends the reading of this file or folder alone. None is a session in which nothing was done."""
    try:
        yield from filter(None, found)
    except InputError as error:
        yield Unread(error)


def _folder(folder: Path) -> Iterator[Episode | Unread | None]:
    files, folders = contents(folder)
    names = {file.name for file in files} | {f"{each.name}/" for each in folders}
    for layout, read in LAYOUTS:
        if layout <= names:
            yield from read(folder)
            return
    for file in filter(may_be_a_log, files):
        yield from _guarded(_file(file))
    for each in folders:
        yield from _guarded(_folder(each))


def _file(file: Path, named: bool = False) -> Iterator[Episode]:
    session = read_session(file)
    if session and (episode := session.episode()):
        yield episode
    elif session and session.unreadable and not session.records:
        raise InputError(f"{file}: damaged. It starts as a log, but nothing in it can be read.")
    elif named and not session:
        raise InputError(f"{file}: not a log of {KNOWN}, in UTF-8.")
