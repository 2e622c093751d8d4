"""Files on their way into and out of a sandbox, as the entries of a tar file."""

import io
import os
import posixpath
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from coevo.files import LITTER, MAX_TREE_BYTES, MAX_TREE_FILES, MIB, File, Tree
from coevo.sandbox.secrets import Secrets

Entry = tuple[tarfile.TarInfo, IO[bytes] | None]
"""A file, folder or link, named by its path without the leading slash, and a file's content."""


class TransferError(Exception):
    """Files could not enter or leave a sandbox, because of what they are or what was done in it."""


@dataclass
class Quota:
    """How much may leave a sandbox at one time."""

    what: str
    max_bytes: int = MAX_TREE_BYTES
    max_files: int = MAX_TREE_FILES
    size: int = 0
    files: int = 0

    def admit(self, entry: Entry) -> Entry:
        info, _ = entry
        self.size += info.size
        self.files += 1
        if self.size > self.max_bytes or self.files > self.max_files:
            limit = f"{self.max_bytes / MIB:g} MiB or {self.max_files} files"
            raise TransferError(f"{self.what} is over the limit of {limit}")
        return entry


def is_passable(text: str) -> bool:
    """Whether the kernel takes it, as a path or an argument."""
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False


def entries_of(folder: str, tree: Tree) -> Iterator[Entry]:
    for name, file in tree.items():
        if not is_passable(path := posixpath.join(folder, name)):
            raise TransferError(f"{path!r} cannot be a file's name")
        info = tarfile.TarInfo(posixpath.normpath(path).lstrip("/"))
        info.size, info.mtime = len(file.data), int(time.time())
        info.mode = 0o755 if file.executable else 0o644
        yield info, io.BytesIO(file.data)


def tree_of(folder: str, entries: Iterable[Entry], secrets: Secrets) -> Tree:
    files: dict[str, File] = {}  # litter too, since a hard link may lead to it
    tree = {}
    for info, content in map(Quota(folder).admit, entries):
        if content:
            files[info.name] = File(secrets.mask(content.read()), executable=bool(info.mode & stat.S_IXUSR))
        path = PurePosixPath("/", info.name).relative_to(folder)
        if info.isdir() or not LITTER.isdisjoint(path.parts):
            continue
        file = files.get(info.linkname if info.islnk() else info.name)
        if file is None or not path.name or not str(path).isprintable():
            raise TransferError(f"{'/' + info.name!r} is a link, or has an unusable name")
        tree[str(path)] = file
    return tree
