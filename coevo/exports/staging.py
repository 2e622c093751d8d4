"""Writing several files and folders so that all of them arrive, or none."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from coevo.errors import InputError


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


@contextmanager
def staged(parent: Path, names: Iterable[str]) -> Iterator[Path]:
    """A folder in which to write the `names`. They are then moved to `parent`."""
    try:
        with ExitStack() as made:
            _make_folders(parent, made)
            with tempfile.TemporaryDirectory(dir=parent, prefix=".coevo-") as staging, ExitStack() as moved:
                (new := Path(staging, "new")).mkdir()
                yield new
                for number, name in enumerate(names):
                    _make_folders((parent / name).parent, made)
                    if os.path.lexists(parent / name):
                        _move(parent / name, Path(staging, f"{number}.old"), moved)
                    _move(new / name, parent / name, moved)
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
