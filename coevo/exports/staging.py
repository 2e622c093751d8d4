"""Writing several files and folders so that all of them arrive, or none."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from coevo.errors import InputError

Plan = Mapping[str, Callable[[Path], object]]
"""For each path below the destination, what makes it at the place that it is given."""


def require_free(parent: Path, names: Iterable[str], overwrite: bool, sources: Iterable[Path]) -> None:
    """Not even `overwrite` lets an export replace what it is made from."""
    sources = [source.resolve() for source in sources]
    for target in (parent / name for name in names):
        real = target.parent.resolve() / target.name
        for source in sources:
            if source.is_relative_to(real) or real.is_relative_to(source):
                raise InputError(f"{target} would overwrite or lie in {source}. Name another folder.")
        if os.path.lexists(target) and not overwrite:
            raise InputError(f"{target} exists already. Pass --overwrite to replace it.")


def carry_out(parent: Path, plan: Plan) -> None:
    try:
        with ExitStack() as made:
            _make_folders(parent, made)
            with tempfile.TemporaryDirectory(dir=parent, prefix=".coevo-") as staging, ExitStack() as moved:
                for number, make in enumerate(plan.values()):
                    make(Path(staging, str(number)))
                for number, target in enumerate(parent / name for name in plan):
                    _make_folders(target.parent, made)
                    if os.path.lexists(target):
                        _move(target, Path(staging, f"{number}.old"), moved)
                    _move(Path(staging, str(number)), target, moved)
                moved.pop_all()
            made.pop_all()
    except OSError as error:
        raise InputError(f"{parent} cannot be written: {error.strerror or error}.") from error


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir()
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    shutil.move(source, target)
    undo.callback(shutil.move, target, source)
