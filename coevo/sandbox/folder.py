"""Sandboxes whose file system is a folder on the host."""

import os
import shutil
import stat
import subprocess
import sys
import tarfile
import tempfile
from abc import abstractmethod
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from coevo.errors import InputError
from coevo.files import LITTER
from coevo.sandbox.base import Completed, Image, Sandbox, Spec, TransferError
from coevo.sandbox.environment import DEFAULT_WORKDIR, Environment
from coevo.sandbox.snapshot import Entry, Kind

HOST_PYTHON = Path(sys.executable if sys.prefix == sys.base_prefix else sys._base_executable).resolve()  # type: ignore[attr-defined]


class FolderSandbox(Sandbox):
    """The host reads the folder only between commands and follows no link in it; it never writes to it."""

    def __init__(self, spec: Spec, root: Path, workdir: str) -> None:
        super().__init__(spec, workdir)
        self._root = root
        self._baseline = self._scan()

    @abstractmethod
    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed: ...

    def run(self, command: str) -> Completed:
        return self._execute(self._arguments(command))

    def _unpack(self, archive: IO[bytes]) -> None:
        unpacked = self._execute(["tar", "-xpf", "-", "--no-same-owner", "-C", self._top], stdin=archive)
        if not unpacked.ok:
            raise TransferError(unpacked.output.strip())

    @property
    def _top(self) -> str:
        """The root, as a command sees it."""
        return "/"

    def _entries(self, path: str) -> Generator[Entry, None, None]:
        start = self._root / path.lstrip("/")
        if os.path.realpath(start.parent) != str(start.parent) or not os.path.lexists(start):
            return
        with _readable():
            for found, status in _walk(start):
                info = tarfile.TarInfo(str(found.relative_to(self._root)))
                info.mode, info.mtime = status.st_mode & 0o777, int(status.st_mtime)
                if stat.S_ISREG(status.st_mode):
                    info.size = status.st_size
                    with found.open("rb") as content:
                        yield info, content
                elif stat.S_ISLNK(status.st_mode):
                    info.type, info.linkname = tarfile.SYMTYPE, os.readlink(found)  # noqa: PTH115 (verbatim)
                    yield info, None
                elif stat.S_ISDIR(status.st_mode):
                    info.type = tarfile.DIRTYPE
                    yield info, None

    def _changes(self) -> Mapping[str, Kind]:
        before, now = self._baseline, self._scan()
        changes: dict[str, Kind] = dict.fromkeys(before.keys() - now.keys(), "deleted")
        for path, mark in now.items():
            if before.get(path) != mark:
                changes[path] = "modified" if path in before else "added"
        return changes

    def _image_modes(self, paths: Collection[str]) -> Mapping[str, int]:
        return {path: self._baseline[path][0] for path in paths}

    def _scan(self) -> dict[str, tuple[int, ...]]:
        with _readable():
            return {
                f"/{path.relative_to(self._root)}": _mark(status)
                for child in self._root.iterdir()
                for path, status in _walk(child)
            }


class FolderImage(Image):
    """The task's inputs, copied for each sandbox, and the host's Python with none of its packages."""

    shares_host_python = True

    def __init__(self, environment: Environment, scratch: Path) -> None:
        self.workdir = environment.workdir or DEFAULT_WORKDIR
        self._inputs = environment.folder
        self._left_out = environment.left_out
        self._scratch = scratch.resolve()
        self._scratch.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def _start(self, spec: Spec, root: Path) -> Sandbox: ...

    @contextmanager
    def open(self, spec: Spec) -> Iterator[Sandbox]:
        private = tempfile.mkdtemp(dir=self._scratch)
        try:
            root = Path(private, "root")
            for name in ("tmp", "root", self.workdir[1:]):
                (root / name).mkdir(parents=True, exist_ok=True)
            if self._inputs:
                _copy_inputs(self._inputs, root / self.workdir[1:], self._left_out)
            yield self._start(spec, root)
        finally:
            _remove(private)

    def _bare_python(self, interpreter: Path) -> Path:
        """A virtual environment with nothing in it, so that only declared packages can be imported."""
        venv = Path(tempfile.mkdtemp(dir=self._scratch))
        (venv / "bin").mkdir()
        (venv / "pyvenv.cfg").write_text(
            f"home = {interpreter.parent}\ninclude-system-site-packages = false\n"
        )
        for name in ("python", "python3"):
            (venv / "bin" / name).symlink_to(interpreter)
        return venv


def _remove(folder: str) -> None:
    """Python's own removal overflows on deep folders and, before 3.11.8, changes modes through links."""
    script = 'rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }'
    subprocess.run(["/bin/sh", "-c", script, "sh", folder], capture_output=True, check=False)


def _copy_inputs(source: Path, target: Path, left_out: Collection[str]) -> None:
    skipped = {source / name for name in left_out}

    def ignore(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name in LITTER or Path(folder, name) in skipped]

    try:
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True, ignore=ignore)
    except shutil.Error as error:
        path, _, cause = error.args[0][0]
        raise InputError(f"{path}: this input cannot be copied into a sandbox: {cause}") from error
    for path, status in _walk(target):
        if not stat.S_ISLNK(status.st_mode):  # as for root in a container, read-only inputs are writable
            path.chmod(status.st_mode | stat.S_IWUSR)


def _walk(start: Path) -> Iterator[tuple[Path, os.stat_result]]:
    pending = [start]
    while pending:
        path = pending.pop()
        status = path.lstat()
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            pending += sorted(path.iterdir(), reverse=True)


def _mark(status: os.stat_result) -> tuple[int, ...]:
    """Differs if the file was touched at all: a command can set every time stamp but ctime."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransferError(f"{Path(error.filename or '').name} cannot be read: {error.strerror}") from error
