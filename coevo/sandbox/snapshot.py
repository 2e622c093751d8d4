"""A snapshot: how a sandbox's file system differs from its image, as one tar file."""

import hashlib
import math
import shutil
import tarfile
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from coevo.files import digest, sample
from coevo_verifiers.guard import Change

Entry = tuple[tarfile.TarInfo, IO[bytes] | None]
"""A file, folder or link, named by its path without the leading slash, and a file's content."""

Kind = Literal["added", "modified", "deleted"]

_KIND = "COEVO.change"


@dataclass(frozen=True)
class Snapshot:
    archive: Path

    @classmethod
    def write(
        cls, archive: Path, entries: Iterable[tuple[Kind, Entry]], vet: Callable[[Path], None] | None = None
    ) -> "Snapshot":
        """If `vet` raises, nothing is left at `archive`."""
        archive.parent.mkdir(parents=True, exist_ok=True)
        partial = archive.with_suffix(".partial")
        try:
            with tarfile.open(partial, "w") as tar:
                for kind, (info, content) in entries:
                    info.pax_headers = {_KIND: kind}
                    tar.addfile(info, content)
            if vet:
                vet(partial)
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
        found = (
            (f"/{info.name}", info.size, content)
            for kind, (info, content) in self.entries()
            if kind != "deleted"
        )
        return {path: sample(data, size, room) for path, size, data in found if data and path in paths}

    def sizes(self) -> dict[str, int]:
        return {
            f"/{info.name}": info.size for kind, (info, data) in self.entries() if data and kind != "deleted"
        }

    def digest(self) -> str:
        """The same for snapshots that differ only in their time stamps."""
        parts = []
        for kind, (info, content) in self.entries():
            data = hashlib.file_digest(content, "sha256").hexdigest() if content else info.linkname  # type: ignore[call-overload]
            parts.append(digest(info.name, kind, info.type, oct(info.mode), data))
        return digest(*sorted(parts))

    def stamps_outside(self, start: float, end: float) -> dict[str, float]:
        """The time stamps that do not fall between these two, and so were set on purpose."""
        made = (info for kind, (info, _) in self.entries() if kind != "deleted")
        return {info.name: info.mtime for info in made if not int(start) <= info.mtime <= end}

    def copy_files(self, folder: Path) -> None:
        """Put the regular files below `folder`, for a person to look at. No link is made on the host."""
        for kind, (info, content) in self.entries():
            if kind == "deleted" or not (content or info.islnk()):
                continue
            path = folder / info.name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content:
                with path.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
            elif (folder / info.linkname).is_file():
                shutil.copyfile(folder / info.linkname, path)
