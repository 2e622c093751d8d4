"""Folders as values, and the few ways in which coevo reads and writes the host's files."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

LITTER = frozenset({"__pycache__", ".pytest_cache", ".hypothesis", ".DS_Store"})
MIB = 1 << 20
MAX_TREE_BYTES = 20 * MIB
MAX_TREE_FILES = 1_000
SAMPLE_BYTES = MIB
_LONGEST_TEXT = 1_000_000


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")


Tree = Mapping[str, File]
"""The regular files of a small folder, by relative POSIX path."""


def walk(folder: Path) -> Iterator[Path]:
    """Everything below `folder` but litter, in a fixed order. Links are listed, never followed."""
    for path in sorted(folder.iterdir()):
        if path.name not in LITTER:
            yield path
            if path.is_dir() and not path.is_symlink():
                yield from walk(path)


def read_tree(folder: Path) -> Tree:
    files = filter(Path.is_file, walk(folder))
    return {p.relative_to(folder).as_posix(): File(p.read_bytes(), _is_executable(p)) for p in files}


def subtree(tree: Tree, prefix: str) -> Tree:
    return {name.removeprefix(prefix): file for name, file in tree.items() if name.startswith(prefix)}


def texts_in(paths: Iterable[Path], limit: int = 50_000_000) -> list[str]:
    """The start of each text file at or below the paths. They have equal shares of `limit` bytes."""
    files = [file for path in paths for file in (walk(path) if path.is_dir() else [path]) if file.is_file()]
    texts = []
    for file in files:
        with file.open("rb") as stream:
            data = stream.read(min(limit // len(files), _LONGEST_TEXT))
        if b"\0" not in data:
            texts.append(File(data).text)
    return texts


def spread(items: Sequence[str], count: int) -> list[str]:
    """At most `count` of them, from all over."""
    return [items[n * len(items) // count] for n in range(count)] if len(items) > count else list(items)


def sample(stream: IO[bytes], size: int, room: float) -> bytes:
    """All of a file that fits in `room`, or else its first lines."""
    if size <= max(room, SAMPLE_BYTES):
        return stream.read()
    head = stream.read(SAMPLE_BYTES)
    return head[: head.rfind(b"\n") + 1] or head


def digest(*parts: str | bytes) -> str:
    """A SHA-256 over parts that cannot run into one another."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(os.fsencode(part)).digest())
    return total.hexdigest()


def digest_tree(tree: Tree) -> str:
    return digest(*(digest(name, str(file.executable), file.data) for name, file in sorted(tree.items())))


def digest_folder(folder: Path) -> str:
    """Names, run bits, link targets and contents, read in bounded memory."""
    parts = []
    for path in walk(folder):
        if path.is_symlink():
            content = f"link {path.readlink()}"
        elif path.is_file():
            with path.open("rb") as stream:
                content = f"{_is_executable(path)} {hashlib.file_digest(stream, 'sha256').hexdigest()}"
        else:
            content = "folder"
        parts += [path.relative_to(folder).as_posix(), content]
    return digest(*parts)


def _is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)
