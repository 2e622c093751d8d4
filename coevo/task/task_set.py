"""Finding the tasks of a task set, and choosing the runs that a batch makes of them."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from coevo.errors import InputError, file_errors
from coevo.files import LITTER
from coevo.settings import Settings
from coevo.task.benchflow import DOCUMENT
from coevo.task.load import CONFIG, INSTRUCTION, load_task

MAX_DEPTH = 6
_HOLDS_NO_TASKS = LITTER | {"node_modules", "__MACOSX"}
_OUR_OWN = ("run.json", "batch.json", "eval.json")  # among a run's outputs may be an instruction.md


@dataclass(frozen=True)
class Filters:
    """Each holds shell patterns."""

    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    category: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    name: str
    """The task's, made unique in its task set."""
    path: Path
    repeat: int
    category: str | None = None
    refusal: str | None = None
    lacks_network: bool = False


def plan(task_set: Path, filters: Filters, repeats: int, settings: Settings) -> list[Job]:
    """Every task's first run comes before any second, so that a cap cuts repeats short and not tasks."""
    named = _named(find_tasks(task_set))
    for flag, patterns in (("--only", filters.only), ("--exclude", filters.exclude)):
        _require_matches(flag, patterns, list(named), f"task in {task_set}")
    chosen = (n for n in named if _matches(n, filters.only or ("*",)) and not _matches(n, filters.exclude))
    jobs = [_first_job(name, named[name], settings) for name in chosen]
    if filters.category:
        known = sorted({job.category for job in jobs if job.category})
        _require_matches("--category", filters.category, known, f"category ({', '.join(known) or 'none'})")
        # A task that cannot be read may be of the category, and must not vanish without a word.
        jobs = [job for job in jobs if job.refusal or _matches(job.category or "", filters.category)]
    if not jobs:
        raise InputError(f"{task_set}: the filters leave no task.")
    return [replace(job, repeat=repeat) for repeat in range(1, repeats + 1) for job in jobs]


def _first_job(name: str, path: Path, settings: Settings) -> Job:
    try:
        task = load_task(path)
    except InputError as error:
        return Job(name, path, 1, refusal=str(error))
    is_offline = settings.network == "none" and not (settings.allow_hosts or settings.allow_writes)
    lacks_network = is_offline and task.network.network_mode in ("public", "allowlist")
    return Job(name, path, 1, task.config.metadata.category, lacks_network=lacks_network)


def _named(paths: list[Path]) -> dict[str, Path]:
    """Tasks that share a name are told apart by the folders above them."""
    top = os.path.commonpath(path.parent for path in paths)
    uses = Counter(path.name for path in paths)
    named: dict[str, Path] = {}
    for path in paths:
        name = path.name if path.is_dir() else path.stem
        if uses[path.name] > 1:
            name = "--".join(path.relative_to(top).parts)
        if (other := named.setdefault(name, path)) != path:
            raise InputError(f"{path} and {other} would share a folder in the batch. Rename one.")
    return named


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    name, *wanted = (normalize("NFC", text).casefold() for text in (name, *patterns))
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in wanted)


def _require_matches(flag: str, patterns: tuple[str, ...], names: list[str], what: str) -> None:
    for pattern in patterns:
        if not any(_matches(name, (pattern,)) for name in names):
            raise InputError(f"{flag} {pattern!r} matches no {what}.")


def find_tasks(task_set: Path) -> list[Path]:
    """In order of path. None is read, so those that `load_task` will refuse are among them."""
    task_set = task_set.expanduser().resolve()
    if task_set.is_file():
        return [task_set]
    if not task_set.is_dir():
        raise InputError(f"{task_set}: no such folder. Name a task, or a folder that holds tasks.")
    with file_errors(task_set):
        # A repository may hold templates and test fixtures too, which are no part of its task set.
        inner = task_set / "tasks"
        found = list(_below(inner, MAX_DEPTH, set())) if inner.is_dir() else []
        found = found or list(_below(task_set, MAX_DEPTH, set()))
    if not found:
        raise InputError(f"{task_set}: holds no task, which is a folder with {INSTRUCTION} or {DOCUMENT}.")
    return found


def _below(folder: Path, depth: int, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    if any((folder / name).is_file() for name in (INSTRUCTION, CONFIG, DOCUMENT)):
        yield folder
        return
    if any((folder / name).is_file() for name in _OUR_OWN) and (folder / ".lock").exists():
        return
    for child in sorted(folder.iterdir()) if depth else ():
        if child.is_dir() and not child.name.startswith(".") and child.name not in _HOLDS_NO_TASKS:
            yield from _below(child, depth - 1, seen)
