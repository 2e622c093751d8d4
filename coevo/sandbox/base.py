"""The sandbox interface."""

import os
import posixpath
import re
import shlex
import tarfile
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, Protocol

from coevo.errors import UnavailableError
from coevo.files import MAX_TREE_BYTES, MIB, Tree, sample
from coevo.sandbox.environment import ROOT
from coevo.sandbox.history import History
from coevo.sandbox.masking import NO_SECRETS, Secrets
from coevo.sandbox.snapshot import (
    Entry,
    Kind,
    Part,
    Quota,
    Snapshot,
    changes_in,
    entries_of,
    is_passable,
    tree_of,
)

MOUNTS = "/coevo"
"""All that a sandbox gets of the host is below this folder, read-only."""

_MOUNTED = re.compile(rf"{MOUNTS}(/|\Z)")
HOST_SOCKET = f"{MOUNTS}/questions"
MAX_REQUEST_BYTES = MAX_TREE_BYTES * 4 // 3  # a tree, in base64
_MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument
_NOT_SET_UP = "coevo: the command was not started"
BASE_ENV = {
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",  # or a script that is stopped at a limit would seem to have printed nothing
}

Answer = Callable[[bytes], bytes]
During = Callable[[str], AbstractContextManager[object]]
"""It is entered, with a name, around slow work that whoever watches a run should hear of."""
Exceeded = Literal["time", "memory", "process", "size"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    output_bytes: int = 16_000
    file_bytes: int = 1024 * MIB
    memory_bytes: int = 4096 * MIB
    processes: int = 512
    cpus: float | None = None
    """Only Docker can hold a sandbox to this."""
    snapshot_bytes: int = 2048 * MIB
    snapshot_files: int = 100_000


class ServiceSet(Protocol):
    """The services of one sandbox. They start when a command first may need them."""

    def start(self) -> None:
        """Returns once they are healthy. If they run, it does nothing."""

    def save_volumes(self, archive: Path) -> None:
        """They are stopped for it."""

    def reset(self, volumes: Path | None = None) -> None:
        """They next start afresh, or from what `save_volumes` wrote."""


@dataclass(frozen=True)
class Spec:
    """What one sandbox holds beyond its image. `mounts` go to places below `MOUNTS`."""

    limits: Limits = Limits()
    mounts: Mapping[str, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    network: bool = False
    secrets: Secrets = NO_SECRETS
    services: bool = True
    """Whether the image's entrypoint and the task's services are started, and their health checks awaited."""
    answer: Answer | None = None
    """If given, a command can send a line to the Unix socket `HOST_SOCKET`, and gets this reply as a line."""
    user: str | None = None
    """Who runs commands, if not the image's user."""
    set_up: str = ""
    """Shell code that comes before each command. If it fails, so has the machine."""
    shared: ServiceSet | None = None
    """Another sandbox's services, to be used in place of a new set."""
    history: History | None = None
    """It is told of all that is done."""


@dataclass(frozen=True)
class Completed:
    exit_code: int
    output: str
    exceeded: Exceeded | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.exceeded is None

    @property
    def status(self) -> str:
        return f"stopped at the {self.exceeded} limit" if self.exceeded else f"exit status {self.exit_code}"


class Output:
    """Keeps the head and the tail of a stream, which is where commands say what matters."""

    def __init__(self, max_bytes: int, secrets: Secrets = NO_SECRETS) -> None:
        self._secrets = secrets
        self._half = max(max_bytes // 2, 1)
        self._head = self._tail = self._held = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        chunk, self._held = self._secrets.split(self._held + chunk)
        self._size += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]

    def __str__(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out} bytes left out ...]\n".encode() if left_out else b""
        return (self._head + gap + self._tail + self._held).decode(errors="replace")


class Sandbox(ABC):
    """A private file system in which commands run. Files outlive a command; processes do not."""

    _before = _after = ":"
    """Shell code that runs around each command."""

    services: ServiceSet | None = None
    user: str = ROOT

    def __init__(self, spec: Spec, workdir: str) -> None:
        self.spec = spec
        self._workdir = workdir

    def run(self, command: str, upkeep: bool = False) -> Completed:
        """Run `command` with bash, in the working folder. Standard error joins standard output.

        `upkeep` is coevo's own work on files, which is done as root and needs no service or host.
        """
        if self.spec.history:
            self.spec.history.ran(command, upkeep)
        ran = self._run(command, upkeep)
        if self.spec.set_up and not ran.ok and ran.output.endswith(_NOT_SET_UP):
            raise UnavailableError(ran.output.removesuffix(_NOT_SET_UP).strip())
        return ran

    @abstractmethod
    def _run(self, command: str, upkeep: bool) -> Completed: ...

    @abstractmethod
    def _unpack(self, archive: IO[bytes]) -> None: ...

    @abstractmethod
    def _entries(self, path: str) -> Generator[Entry, None, None]:
        """`path` and then all that is below it, or nothing if it is not there."""

    @abstractmethod
    def _changes(self) -> tuple[Mapping[str, Kind], Mapping[str, int]]:
        """Each path that differs from the image, and the `st_mode` that the modified folders have there."""

    def write(self, folder: str, tree: Tree) -> None:
        """The files become the user's, whether or not the user `may_write` there."""
        self._put(entries_of(folder, tree))

    def may_write(self, path: str) -> bool:
        return True

    def make_folders(self, *folders: str) -> None:
        """Those that are new become the user's."""
        self.run_on("mkdir -p --", folders)

    def read(self, folder: str) -> Tree:
        folder = posixpath.normpath(folder)
        with closing(self._entries(folder)) as entries:
            return tree_of(folder, entries, self.spec.secrets)

    def read_file(self, path: str) -> bytes | None:
        """None unless there is a regular file at the absolute `path`."""
        with closing(self._entries(posixpath.normpath(path))) as entries:
            _, content = next(map(Quota(path).admit, entries), (None, None))
            return content.read() if content else None

    def read_sample(self, path: str, room: int) -> bytes | None:
        """As `read_file`, but a file that is larger than `room` is cut to its first lines."""
        with closing(self._entries(posixpath.normpath(path))) as entries:
            info, content = next(entries, (None, None))
            return sample(content, info.size, room) if info and content else None

    def snapshot(self, archive: Path, parts: Iterable[Part] = ()) -> Snapshot:
        changes, modes = self._changes()
        changes = {path: kind for path, kind in changes.items() if not _MOUNTED.match(path)}
        quota = Quota("the result", self.spec.limits.snapshot_bytes, self.spec.limits.snapshot_files)
        with closing(changes_in(changes, modes, self._entries)) as changed:
            admitted = ((kind, quota.admit(entry)) for kind, entry in changed)
            return Snapshot.write(archive, admitted, self.spec.secrets, parts)

    def restore(self, snapshot: Snapshot, without: Collection[str] = ()) -> None:
        """Apply a snapshot of the same image, but for the paths in `without`."""
        # A file or link may have taken a folder's place, which unpacking alone cannot bring about.
        gone = [c.path for c in snapshot.changes() if c.kind != "added" and not c.is_folder]
        self.remove([path for path in gone if path not in without])
        self._put(snapshot.entries_to_restore(without))

    def remove(self, paths: Iterable[str]) -> None:
        self.run_on("rm -rf --", paths)

    def run_on(self, command: str, paths: Iterable[str]) -> None:
        """Upkeep with any number of paths as a command's last arguments, as many at a time as fit."""
        words: list[str] = []
        size = 0
        for word in map(shlex.quote, paths):
            words.append(word)
            size += len(os.fsencode(word)) + 1
            if size > _MAX_COMMAND_BYTES // 2:
                self.run(" ".join([command, *words]), upkeep=True)
                words, size = [], 0
        if words:
            self.run(" ".join([command, *words]), upkeep=True)

    def _put(self, entries: Iterable[Entry]) -> None:
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                for info, content in entries:
                    tar.addfile(info, content)
                is_empty = not tar.getmembers()
            archive.seek(0)
            if not is_empty:
                self.unpack(archive)

    def unpack(self, archive: IO[bytes]) -> None:
        """Unpack a tar file at the root."""
        if self.spec.history:
            self.spec.history.unpacked(archive)
        self._unpack(archive)

    def _arguments(self, command: str, upkeep: bool) -> list[str]:
        """The command line that applies the limits which bash can set."""
        if not is_passable(command) or len(os.fsencode(command)) > _MAX_COMMAND_BYTES:
            command = "echo 'The command is not plain text, or is over 120 kB. Put it in a file.'; exit 2"
        limit = f"{self._before}; ulimit -c 0 -f {self.spec.limits.file_bytes // 1024}"
        if self.spec.set_up and not upkeep:
            limit += f"; {self.spec.set_up} || {{ printf '{_NOT_SET_UP}'; exit 1; }}"
        # If the working folder is gone, the command still runs: it may be the one that puts it back.
        script = f'exec 2>&1; {limit}; cd "$2"; bash -c "$1"; status=$?; {self._after}; exit $status'
        return ["bash", "-c", script, "bash", command, self._workdir]


class Image(ABC):
    """A task's environment, built once, from which any number of sandboxes start."""

    workdir: str
    python: str = "python3"
    """The interpreter that runs test suites."""
    shares_host_python: bool = False
    isolates: bool = True
    has_entrypoint: bool = False
    keeps_state_in_memory: bool = False
    """It has services whose state cannot be copied."""

    @abstractmethod
    def open(self, spec: Spec) -> AbstractContextManager[Sandbox]: ...

    def query(self, command: str) -> str:
        """The last line printed by a command that asks about the image's Python. Subclasses cache it."""
        with self.open(Spec(Limits(output_bytes=MIB), services=False, user=ROOT)) as sandbox:
            # Away from the inputs, where a `json.py` would be imported in place of Python's.
            ran = sandbox.run(f"cd /; {command}")
        if not ran.ok:
            raise UnavailableError(f"Python does not start in the sandbox: {ran.output.strip()}")
        return ran.output.splitlines()[-1]
