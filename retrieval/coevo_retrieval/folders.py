"""Reading a local folder through the filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract_text import read_file
from coevo_retrieval.findings import Dropped, Passage, SourceResult
from coevo_retrieval.leak_filter import LeakFilter


@dataclass(frozen=True)
class Folder:
    path: Path
    trusted: bool = False
    """Not filtered. For what roles may see anyway."""


def read_folder(folder: Folder, leak_filter: LeakFilter) -> SourceResult:
    name = folder.path.resolve().name
    try:
        paths = list(_walk(folder.path))
    except OSError as error:
        return SourceResult(problems=(f"{name}/: {error.strerror or 'cannot be read'}",))
    pages, dropped = [], []
    for path in paths:
        # Roles see addresses, and need not learn where the folder lies on the host.
        relative = path.relative_to(folder.path).as_posix()
        address = f"{name}/{relative}".encode(errors="replace").decode()
        try:
            document = read_file(path)
        except RetrievalError as error:
            dropped.append(Dropped(address=address, reason=str(error), kind="unread"))
            continue
        if not folder.trusted and (reason := leak_filter.address(address) or leak_filter.document(document)):
            dropped.append(Dropped(address=address, reason=reason))
        else:
            pages.append(Passage(address=address, title=document.title, text=document.text))
    return SourceResult(tuple(pages), tuple(dropped), () if paths else (f"{name}/: empty",))


def _walk(folder: Path) -> Iterator[Path]:
    """Links are passed over: one could lead from a trusted folder to the hidden tests."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_symlink():
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path
