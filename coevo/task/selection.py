"""Which runs a batch is made of."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from coevo.errors import InputError
from coevo.settings import Settings
from coevo.task.find import find_tasks
from coevo.task.load import load_task


@dataclass(frozen=True)
class Filters:
    """Each holds shell patterns."""

    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    category: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    name: str
    """The task's, made unique in its suite."""
    path: Path
    repeat: int
    category: str | None = None
    refusal: str | None = None
    lacks_network: bool = False


def plan(suite: Path, filters: Filters, repeats: int, settings: Settings) -> list[Job]:
    """Every task's first run comes before any second, so that a cap cuts repeats short and not tasks."""
    named = _named(find_tasks(suite))
    for flag, patterns in (("--only", filters.only), ("--exclude", filters.exclude)):
        _require_matches(flag, patterns, list(named), f"task in {suite}")
    chosen = (n for n in named if _matches(n, filters.only or ("*",)) and not _matches(n, filters.exclude))
    tasks = [list(_jobs(name, named[name], repeats, settings)) for name in chosen]
    if filters.category:
        known = sorted({jobs[0].category or "" for jobs in tasks} - {""})
        _require_matches("--category", filters.category, known, f"category ({', '.join(known) or 'none'})")
        # A task that cannot be read may be of the category, and must not vanish without a word.
        tasks = [js for js in tasks if js[0].refusal or _matches(js[0].category or "", filters.category)]
    if not tasks:
        raise InputError(f"{suite}: the filters leave no task.")
    return [job for repeat in zip(*tasks, strict=True) for job in repeat]


def _jobs(name: str, path: Path, repeats: int, settings: Settings) -> Iterator[Job]:
    category, refusal, lacks_network = None, None, False
    try:
        task = load_task(path)
        category, lacks_network = task.category, task.asks_for_network and settings.network == "none"
    except InputError as error:
        refusal = str(error)
    return (Job(name, path, repeat, category, refusal, lacks_network) for repeat in range(1, repeats + 1))


def _named(paths: list[Path]) -> dict[str, Path]:
    """Tasks that share a name are told apart by the folders above them."""
    top = os.path.commonpath(path.parent for path in paths)
    uses = Counter(path.name for path in paths)
    named: dict[str, Path] = {}
    for path in paths:
        parts = (
            path.relative_to(top).parts
            if uses[path.name] > 1
            else [path.name if path.is_dir() else path.stem]
        )
        if (other := named.setdefault("--".join(parts), path)) != path:
            raise InputError(f"{path} and {other} would share a folder in the batch. Rename one.")
    return named


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    name, *wanted = (normalize("NFC", text).casefold() for text in (name, *patterns))
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in wanted)


def _require_matches(flag: str, patterns: tuple[str, ...], names: list[str], what: str) -> None:
    for pattern in patterns:
        if not any(_matches(name, (pattern,)) for name in names):
            raise InputError(f"{flag} {pattern!r} matches no {what}.")
