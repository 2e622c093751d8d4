"""What a folder itself holds. Links are left out, since they may lead anywhere."""

from collections.abc import Iterator
from pathlib import Path

from coevo.errors import file_errors


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its regular files, and its folders."""
    with file_errors(folder):
        paths = [path for path in sorted(folder.iterdir()) if not path.is_symlink() and path.name != ".git"]
        return [path for path in paths if path.is_file()], [path for path in paths if path.is_dir()]


def files_below(folder: Path) -> Iterator[Path]:
    files, folders = contents(folder)
    yield from files
    for each in folders:
        yield from files_below(each)
