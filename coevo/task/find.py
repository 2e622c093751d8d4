"""Finding the tasks of a suite."""

from collections.abc import Iterator
from pathlib import Path

from coevo.errors import InputError, file_errors
from coevo.files import LITTER
from coevo.task.benchflow import DOCUMENT
from coevo.task.load import CONFIG, INSTRUCTION

MAX_DEPTH = 6
_NEVER_A_SUITE = LITTER | {"node_modules", "__MACOSX"}
_OUR_OWN = ("run.json", "batch.json", "eval.json")  # among a run's outputs may be an instruction.md


def find_tasks(suite: Path) -> list[Path]:
    """In order of path. None is read, so those that `load_task` will refuse are among them."""
    suite = suite.expanduser().resolve()
    if suite.is_file():
        return [suite]
    if not suite.is_dir():
        raise InputError(f"{suite}: no such folder. Name a task, or a folder that holds tasks.")
    with file_errors(suite):
        # A repository may hold templates and test fixtures too, which are no part of its suite.
        inner = suite / "tasks"
        found = list(_below(inner, MAX_DEPTH, set())) if inner.is_dir() else []
        found = found or list(_below(suite, MAX_DEPTH, set()))
    if not found:
        raise InputError(f"{suite}: holds no task, which is a folder with {INSTRUCTION} or {DOCUMENT}.")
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
        if child.is_dir() and not child.name.startswith(".") and child.name not in _NEVER_A_SUITE:
            yield from _below(child, depth - 1, seen)
