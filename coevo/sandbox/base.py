"""The sandbox interface, and all that its implementations share."""

import io
import posixpath
import shlex
import tarfile
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from coevo.files import LITTER, File, Tree
from coevo.sandbox.snapshot import Entry, Kind, Snapshot

MIB = 1 << 20
MOUNTS = "/coevo"
"""All that the host lends to a sandbox is below this folder, read-only."""

MAX_TREE_BYTES = 20 * MIB
MAX_TREE_FILES = 1_000
_PATHS_PER_COMMAND = 25  # a command line holds 128 KiB, and a path up to 4 KiB


class TransferError(Exception):
    """Files could not enter or leave a sandbox, because of what they are or what was done in it."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    output_bytes: int = 16_000
    file_bytes: int = 1024 * MIB
    memory_bytes: int = 4096 * MIB
    processes: int = 512
    snapshot_bytes: int = 2048 * MIB
    snapshot_files: int = 100_000


@dataclass(frozen=True)
class Spec:
    """What one sandbox holds beyond its image. `mounts` go to places below `MOUNTS`."""

    limits: Limits = Limits()
    mounts: Mapping[str, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False


@dataclass(frozen=True)
class Completed:
    exit_code: int
    output: str
    exceeded: Literal["time", "memory", "process"] | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.exceeded is None

    @property
    def status(self) -> str:
        return f"stopped at the {self.exceeded} limit" if self.exceeded else f"exit status {self.exit_code}"


class Sandbox(ABC):
    """A private file system in which commands run. Files outlive a command; processes do not."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @abstractmethod
    def run(self, command: str) -> Completed:
        """Run `command` with bash, in the working folder. Standard error joins standard output."""

    @abstractmethod
    def _unpack(self, archive: IO[bytes]) -> None:
        """Unpack a tar file at the root."""

    @abstractmethod
    def _entries(self, path: str) -> Iterator[Entry]:
        """`path` and then all that is below it, or nothing if it is not there."""

    @abstractmethod
    def _changes(self) -> Mapping[str, Kind]:
        """Each path that differs from the image."""

    def write(self, folder: str, tree: Tree) -> None:
        self._put(_entry(posixpath.join(folder, name), file) for name, file in tree.items())

    def read(self, folder: str) -> Tree:
        tree = {}
        for info, content in _capped(self._entries(folder), MAX_TREE_BYTES, MAX_TREE_FILES, folder):
            path = PurePosixPath("/", info.name).relative_to(folder)
            if info.isdir() or not LITTER.isdisjoint(path.parts):
                continue
            if content is None or not path.name or not str(path).isprintable():
                raise TransferError(f"{'/' + info.name!r} is a link, or has an unusable name")
            tree[str(path)] = File(content.read(), executable=bool(info.mode & 0o100))
        return tree

    def snapshot(self, archive: Path) -> Snapshot:
        changes = {path: kind for path, kind in self._changes().items() if not _is_lent(path)}
        limits = self.spec.limits
        entries = _capped(self._changed(changes), limits.snapshot_bytes, limits.snapshot_files, "the result")
        return Snapshot.write(archive, ((changes.get(f"/{e[0].name}", "added"), e) for e in entries))

    def restore(self, snapshot: Snapshot, without: Collection[str] = ()) -> None:
        """Apply a snapshot of the same image, but for the paths in `without`."""
        # A file or link may have taken a folder's place, which unpacking alone cannot bring about.
        gone = [c.path for c in snapshot.changes() if c.kind != "added" and not c.is_folder]
        self.run_on("rm -rf --", [path for path in gone if path not in without])
        self._put(
            (info, content)
            for kind, (info, content) in snapshot.entries()
            if kind != "deleted"
            and f"/{info.name}" not in without
            and not (info.islnk() and f"/{info.linkname}" in without)
        )

    def run_on(self, command: str, paths: Iterable[str]) -> None:
        """Run a command with any number of paths as its last arguments, a few at a time."""
        remaining = iter(paths)
        while some := list(islice(remaining, _PATHS_PER_COMMAND)):
            self.run(f"{command} {shlex.join(some)}")

    def _changed(self, changes: Mapping[str, Kind]) -> Iterator[Entry]:
        parents = {posixpath.dirname(path) for path in changes}
        for path, kind in sorted(changes.items()):
            if changes.get(posixpath.dirname(path)) in ("added", "deleted"):
                continue
            if kind == "deleted":
                yield tarfile.TarInfo(path[1:]), None
            elif kind == "added":
                yield from self._entries(path)
            elif path not in parents:
                yield from islice(self._entries(path), 1)

    def _put(self, entries: Iterable[Entry]) -> None:
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                for info, content in entries:
                    tar.addfile(info, content)
            archive.seek(0)
            self._unpack(archive)

    def _arguments(self, command: str) -> list[str]:
        """The command line that applies the limits which bash can set."""
        if "\0" in command or len(command.encode(errors="replace")) > 120_000:
            command = "echo 'The command holds a NUL or is over 120 kB. Put long text in a file.'; exit 2"
        limit = f"ulimit -c 0 -f {self.spec.limits.file_bytes // 1024}"
        return ["bash", "-c", f"exec 2>&1; {limit}; {self._LAUNCH}", "bash", command]

    _LAUNCH = 'exec bash -c "$1"'


class Image(ABC):
    """A task's environment, built once, from which any number of sandboxes start."""

    workdir: str
    python: str = "python3"
    """The interpreter that runs test suites."""
    shares_host_python: bool = False

    @abstractmethod
    def open(self, spec: Spec) -> AbstractContextManager[Sandbox]: ...


@dataclass(frozen=True)
class Environment:
    """What a task asks of an image: a Docker build context, or else inputs for the working folder."""

    folder: Path | None = None
    build_seconds: float = 1800

    @property
    def dockerfile(self) -> Path | None:
        return self.folder / "Dockerfile" if self.folder and (self.folder / "Dockerfile").exists() else None


DEFAULT_WORKDIR = "/app"
BASE_ENV = {"LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}


def _entry(path: str, file: File) -> Entry:
    info = tarfile.TarInfo(posixpath.normpath(path).lstrip("/"))
    info.size, info.mode, info.mtime = len(file.data), 0o755 if file.executable else 0o644, int(time.time())
    return info, io.BytesIO(file.data)


def _is_lent(path: str) -> bool:
    return PurePosixPath(path).is_relative_to(MOUNTS)


def _capped(entries: Iterable[Entry], max_bytes: int, max_files: int, what: str) -> Iterator[Entry]:
    size = 0
    for count, entry in enumerate(entries, start=1):
        size += entry[0].size
        if size > max_bytes or count > max_files:
            raise TransferError(f"{what} is over the limit of {max_bytes // MIB} MiB or {max_files} files")
        yield entry
