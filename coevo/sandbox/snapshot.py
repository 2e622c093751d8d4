"""Files that enter or leave a sandbox, as tar entries. A snapshot holds all that differs from the image."""

import copy
import hashlib
import io
import math
import os
import posixpath
import shutil
import stat
import tarfile
import time
from collections.abc import Callable, Collection, Container, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Literal, Self, cast

from coevo.files import LITTER, MAX_TREE_BYTES, MAX_TREE_FILES, MIB, File, Tree, digest, sample
from coevo.sandbox.masking import NO_SECRETS, Secrets
from coevo_verifiers.suite import REPLY
from coevo_verifiers.tampering import Change

Entry = tuple[tarfile.TarInfo, IO[bytes] | None]
"""A file, folder or link, named by its path without the leading slash, and a file's content."""
Kind = Literal["added", "modified", "deleted"]
Changed = tuple[Kind, Entry]

_KIND = "COEVO.change"
_PART = "COEVO.part"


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


@dataclass(frozen=True)
class Part:
    """What a result holds beside the sandbox's files, such as the state of its services."""

    name: str
    file: Path
    digest: str


@dataclass(frozen=True)
class Snapshot:
    archive: Path

    @classmethod
    def write(
        cls,
        archive: Path,
        entries: Iterable[Changed],
        secrets: Secrets = NO_SECRETS,
        parts: Iterable[Part] = (),
    ) -> Self:
        archive.parent.mkdir(parents=True, exist_ok=True)
        partial = archive.with_suffix(".partial")
        try:
            with tarfile.open(partial, "w") as tar:
                for kind, (info, content) in entries:
                    info.pax_headers = {_KIND: kind}
                    tar.addfile(info, content)
                for part in parts:
                    info = tarfile.TarInfo(part.name)
                    info.size, info.pax_headers = part.file.stat().st_size, {_PART: part.digest}
                    with part.file.open("rb") as content:
                        tar.addfile(info, content)
            if secrets.are_in(partial):
                raise TransferError("a file holds the value of a host variable, which is never stored")
            partial.replace(archive)
        finally:
            partial.unlink(missing_ok=True)
        return cls(archive)

    def changes(self) -> list[Change]:
        infos = ((kind, info) for kind, (info, _) in self.entries())
        return [Change(f"/{i.name}", kind, is_folder=i.isdir(), is_link=i.issym()) for kind, i in infos]

    def entries(self) -> Iterator[Changed]:
        with tarfile.open(self.archive) as tar:
            for info in (info for info in tar if _PART not in info.pax_headers):
                kind = cast(Kind, info.pax_headers[_KIND])
                info.pax_headers = {}
                yield kind, (info, tar.extractfile(info) if info.isfile() else None)

    def parts(self, folder: Path) -> dict[str, Part]:
        """By name. Their files are put in `folder`."""
        found: dict[str, Part] = {}
        with tarfile.open(self.archive) as tar:
            for info in tar:
                if _PART in info.pax_headers and (content := tar.extractfile(info)):
                    with (file := folder / f"{len(found)}.part").open("wb") as stream:
                        shutil.copyfileobj(content, stream)
                    found[info.name] = Part(info.name, file, info.pax_headers[_PART])
        return found

    def read(self, paths: Container[str], room: float = math.inf) -> dict[str, bytes]:
        """The regular files among `paths`. One that is larger than `room` is cut to its first lines."""
        files = ((f"/{info.name}", info.size, content) for info, content in self._present())
        return {path: sample(data, size, room) for path, size, data in files if data and path in paths}

    def sizes(self) -> dict[str, int]:
        return {f"/{info.name}": info.size for info, content in self._present() if content}

    def digest(self) -> str:
        """The same for snapshots that differ only in time stamps, or in the reply beside their files."""
        parts = {}
        for kind, (info, content) in self.entries():
            data = hashlib.file_digest(content, "sha256").hexdigest() if content else info.linkname  # type: ignore[call-overload]
            parts[f"/{info.name}", kind] = digest(info.name, kind, info.type, oct(info.mode), data)
        files = [part for (path, _), part in parts.items() if path != REPLY]
        with tarfile.open(self.archive) as tar:
            beside = [info.pax_headers[_PART] for info in tar if _PART in info.pax_headers]
        return digest(*sorted(files or parts.values()), *beside)

    def stamps_outside(self, start: float, end: float) -> dict[str, float]:
        """The time stamps that do not fall between these two, and so were set on purpose."""
        return {info.name: info.mtime for info, _ in self._present() if not int(start) <= info.mtime <= end}

    def copy_files(self, folder: Path) -> None:
        """Put the regular files below `folder`, for a person to look at. No link is made on the host."""
        own = {c.path[1:] for c in self.changes() if c.is_folder and c.kind == "added"}
        for info, content in self._present():
            above, is_gits, _ = f"{info.name}/".partition("/.git/")
            if is_gits and f"{above}/.git" not in own:  # a part of the inputs' .git is no output
                continue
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


def changes_in(
    changes: Mapping[str, Kind],
    image_modes: Mapping[str, int],
    entries_at: Callable[[str], Generator[Entry, None, None]],
) -> Generator[Changed, None, None]:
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
