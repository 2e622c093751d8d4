"""The files of a task's folder that coevo does not read, though their author may think so."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from coevo.errors import file_errors
from coevo.files import LITTER
from coevo.settings import CONFIG_FILE
from coevo.task.user_files import BY_PRODUCT

_FOR_PEOPLE = re.compile(
    r"\..*|(readme|licen[cs]es?|copying|notice|authors|citation|changelog|contributing)([._-].*)?",
    re.IGNORECASE,
)
_OURS = (CONFIG_FILE.name, "coevo-runs", "recording", "web")  # web/ has the pages that a recording found
_IN_A_CASE = {"examples": ("input", "expected"), "instances": ("environment", "tests")}


def ignored_in(task: Path, read: Collection[str]) -> tuple[str, ...]:
    """`read` names what is read at the top, besides the cases. A folder's name ends in a slash."""
    with file_errors(task):
        found = list(_others(task, (*read, *_IN_A_CASE, *_OURS)))
        for kind, parts in _IN_A_CASE.items():
            for case in _others(task / kind, ()):
                found += _others(case, parts) if case.is_dir() and not case.name.startswith("__") else [case]
        return tuple(sorted(path.relative_to(task).as_posix() + "/" * path.is_dir() for path in found))


def _others(folder: Path, read: Collection[str]) -> Iterator[Path]:
    for path in folder.glob("*"):
        is_usual = path.name in LITTER or BY_PRODUCT.fullmatch(path.name) or _FOR_PEOPLE.fullmatch(path.name)
        is_empty_or_a_run = path.is_dir() and (not any(path.glob("*")) or any(path.glob(".lock")))
        if not (path.name in read or is_usual or is_empty_or_a_run):
            yield path
