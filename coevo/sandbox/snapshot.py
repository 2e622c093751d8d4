"""A snapshot: how a sandbox's file system differs from its image, as one tar file."""

import copy
import hashlib
import math
import shutil
import stat
import tarfile
from collections.abc import Callable, Collection, Container, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, Self, cast

from coevo.files import digest, sample
from coevo.sandbox.secrets import NO_SECRETS, Secrets
from coevo.sandbox.transfer import Entry, TransferError
from coevo_verifiers.tampering import Change

Kind = Literal["added", "modified", "deleted"]

_KIND = "COEVO.change"


@dataclass(frozen=True)
class Snapshot:
    archive: Path

    @classmethod
    def write(
        cls, archive: Path, entries: Iterable[tuple[Kind, Entry]], secrets: Secrets = NO_SECRETS
    ) -> Self:
        archive.parent.mkdir(parents=True, exist_ok=True)
        partial = archive.with_suffix(".partial")
        try:
            with tarfile.open(partial, "w") as tar:
                for kind, (info, content) in entries:
                    info.pax_headers = {_KIND: kind}
                    tar.addfile(info, content)
            if secrets.are_in(partial):
                raise TransferError(
                    "a file holds the value of one of the host's variables, which is never stored"
                )
            partial.replace(archive)
        finally:
            partial.unlink(missing_ok=True)
        return cls(archive)

    def changes(self) -> list[Change]:
        return [
            Change(f"/{info.name}", kind, is_folder=info.isdir(), is_link=info.issym())
            for kind, (info, _) in self.entries()
        ]

    def entries(self) -> Iterator[tuple[Kind, Entry]]:
        with tarfile.open(self.archive) as tar:
            for info in tar:
                kind = cast(Kind, info.pax_headers[_KIND])
                info.pax_headers = {}
                yield kind, (info, tar.extractfile(info) if info.isfile() else None)

    def read(self, paths: Container[str], room: float = math.inf) -> dict[str, bytes]:
        """The regular files among `paths`. One that is larger than `room` is cut to its first lines."""
        files = ((f"/{info.name}", info.size, content) for info, content in self._present())
        return {
            path: sample(content, size, room) for path, size, content in files if content and path in paths
        }

    def sizes(self) -> dict[str, int]:
        return {f"/{info.name}": info.size for info, content in self._present() if content}

    def digest(self) -> str:
        """The same for snapshots that differ only in their time stamps."""
        parts = []
        for kind, (info, content) in self.entries():
            data = hashlib.file_digest(content, "sha256").hexdigest() if content else info.linkname  # type: ignore[call-overload]
            parts.append(digest(info.name, kind, info.type, oct(info.mode), data))
        return digest(*sorted(parts))

    def stamps_outside(self, start: float, end: float) -> dict[str, float]:
        """The time stamps that do not fall between these two, and so were set on purpose."""
        return {info.name: info.mtime for info, _ in self._present() if not int(start) <= info.mtime <= end}

    def copy_files(self, folder: Path) -> None:
        """Put the regular files below `folder`, for a person to look at. No link is made on the host."""
        for info, content in self._present():
            path = folder / info.name
            if content or info.islnk():
                path.parent.mkdir(parents=True, exist_ok=True)
            if content:
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            elif info.islnk() and (folder / info.linkname).is_file():
                shutil.copyfile(folder / info.linkname, path)

    def entries_to_restore(self, without: Collection[str]) -> Iterator[Entry]:
        """A read-only folder is made so once it is full: tar expects root to have rights that it lacks."""
        locked = []
        for info, content in self._present():
            if f"/{info.name}" in without or (info.islnk() and f"/{info.linkname}" in without):
                continue
            if info.isdir() and info.mode & stat.S_IRWXU != stat.S_IRWXU:
                locked.append(copy.copy(info))
                info.mode |= stat.S_IRWXU
            yield info, content
        yield from ((info, None) for info in reversed(locked))

    def _present(self) -> Iterator[Entry]:
        return (entry for kind, entry in self.entries() if kind != "deleted")


def changed_entries(
    changes: Mapping[str, Kind],
    image_modes: Mapping[str, int],
    entries_at: Callable[[str], Generator[Entry, None, None]],
) -> Generator[tuple[Kind, Entry], None, None]:
    """What a snapshot holds. Of a folder that the image has too, that is only a new mode."""
    covered: set[str] = set()
    for path, kind in sorted(changes.items()):
        if not covered.isdisjoint(map(str, PurePosixPath(path).parents)):
            continue
        deletion = (tarfile.TarInfo(path[1:]), None)
        if kind == "deleted":
            yield kind, deletion
            covered.add(path)
            continue
        with closing(entries_at(path)) as entries:
            first = next(entries, None)
            mode = image_modes.get(path, 0)
            if first and first[0].isdir() and stat.S_ISDIR(mode):
                if first[0].mode & 0o777 != mode & 0o777:
                    yield kind, first
                continue
            if kind == "modified" and (first is None or first[0].isdir()):
                yield "deleted", deletion  # told as two changes, so that a modified folder displaces nothing
            if first:
                yield "added" if first[0].isdir() else kind, first
                yield from (("added", entry) for entry in entries)
        covered.add(path)
