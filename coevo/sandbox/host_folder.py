"""Sandboxes whose file system is a folder on the host."""

import os
import socketserver
import stat
import subprocess
import sys
import tarfile
import tempfile
import threading
from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import psutil

from coevo.disk import MIN_FREE_BYTES, disk_errors, disk_full, free_bytes, is_full
from coevo.sandbox.base import HOST_SOCKET, MAX_REQUEST_BYTES, Answer, Completed, Image, Sandbox, Spec
from coevo.sandbox.environment import DEFAULT_WORKDIR, Environment
from coevo.sandbox.input_copies import InputCopies, Mark, mark
from coevo.sandbox.snapshot import Entry, Kind, TransferError

HOST_PYTHON = Path(sys.executable if sys.prefix == sys.base_prefix else sys._base_executable).resolve()  # type: ignore[attr-defined]
_QUERIED: dict[tuple[type, str], str] = {}
"""Images of one kind all have the same Python: that of this process."""


class FolderSandbox(Sandbox):
    """The host looks at the folder only between commands, follows no link in it, and adds nothing to it."""

    def __init__(self, spec: Spec, image: "FolderImage", root: Path, prefix: str = "") -> None:
        """A command reaches the sandbox's files by their paths with `prefix` before them."""
        super().__init__(spec, prefix + image.workdir)
        self._image, self._root, self._prefix = image, root, prefix
        self._input_marks = image.inputs.lay_out(f"{root}{image.workdir}")
        self._baseline = self._scan()

    @abstractmethod
    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed: ...

    def _run(self, command: str, upkeep: bool) -> Completed:
        return self._execute_with_space(self._arguments(command, upkeep))

    def remove(self, paths: Iterable[str]) -> None:
        if gone := set(paths):
            self.return_inputs(gone)
            super().remove(gone)

    def return_inputs(self, paths: Collection[str]) -> None:
        """Save the untouched inputs at or below these paths for the next sandbox."""
        workdir = self._image.workdir
        marks = {name: found for name, found in self._input_marks.items() if _is_below(workdir + name, paths)}
        self._image.inputs.take_back(f"{self._root}{workdir}", marks)

    def _unpack(self, archive: IO[bytes]) -> None:
        tar = ["tar", "-xpf", "-", "--no-same-owner", "-C", f"{self._prefix}/"]
        if not (unpacked := self._execute_with_space(tar, archive)).ok:
            raise TransferError(unpacked.output.strip() or unpacked.status)

    def _execute_with_space(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed:
        """Raises if the disk was full, whatever the exit status: a command may pass over a failed write."""
        disk = self._root.parent
        free, written = free_bytes(disk), _bytes_written()
        ran = self._execute(arguments, stdin)
        # A command that fails often deletes what it had written, and so leaves space behind.
        outgrew = ran.exit_code and not ran.exceeded and _bytes_written() - written > free - MIN_FREE_BYTES
        if not (outgrew or is_full(disk)):
            return ran
        if self._is_oversized():
            return replace(ran, exceeded="size")
        raise disk_full(disk.parent)

    def _is_oversized(self) -> bool:
        """Whether the work is more than a result may hold, so that no disk would have been enough."""
        made = [found for _, found in self._scan().items() - self._baseline.items()]
        sizes = [found[2] for found in made if stat.S_ISREG(found[0])]
        limits = self.spec.limits
        is_too_much = len(made) > limits.snapshot_files or sum(sizes) > limits.snapshot_bytes
        return is_too_much or max(sizes, default=0) >= limits.file_bytes

    def _entries(self, path: str) -> Generator[Entry, None, None]:
        start = self._root / path.lstrip("/")
        if os.path.realpath(start.parent) != str(start.parent) or not os.path.lexists(start):
            return
        with _readable():
            for found, status in _walk(str(start)):
                info = tarfile.TarInfo(found.removeprefix(f"{self._root}/"))
                info.mode, info.mtime = status.st_mode & 0o777, int(status.st_mtime)
                if stat.S_ISREG(status.st_mode):
                    info.size = status.st_size
                    with Path(found).open("rb") as content:
                        yield info, content
                elif stat.S_ISLNK(status.st_mode):
                    info.type, info.linkname = tarfile.SYMTYPE, os.readlink(found)  # noqa: PTH115 (verbatim)
                    yield info, None
                elif stat.S_ISDIR(status.st_mode):
                    info.type = tarfile.DIRTYPE
                    yield info, None

    def _changes(self) -> tuple[Mapping[str, Kind], Mapping[str, int]]:
        before, now = self._baseline, self._scan()
        changes: dict[str, Kind] = dict.fromkeys(before.keys() - now.keys(), "deleted")
        for path, _ in now.items() - before.items():
            changes[path] = "modified" if path in before else "added"
        return changes, {path: before[path][0] for path in changes if path in before}

    def _scan(self) -> dict[str, Mark]:
        root = str(self._root)
        with _readable():
            found = {path.removeprefix(root): status for path, status in _walk(root) if path != root}
        return {path: (s.st_mode,) if stat.S_ISDIR(s.st_mode) else mark(s) for path, s in found.items()}


class FolderImage(Image):
    """The task's inputs, and the host's Python with none of its packages."""

    shares_host_python = True

    def __init__(self, environment: Environment, scratch: Path) -> None:
        self.workdir = environment.workdir or DEFAULT_WORKDIR
        self._scratch = scratch.resolve()
        self._scratch.mkdir(parents=True, exist_ok=True)
        self.inputs = InputCopies(environment.folder, environment.left_out, self._scratch)

    @abstractmethod
    def _start(self, spec: Spec, root: Path) -> FolderSandbox: ...

    @contextmanager
    def open(self, spec: Spec) -> Iterator[Sandbox]:
        with ExitStack() as stack:
            with disk_errors(self._scratch):
                stack.callback(_remove, private := tempfile.mkdtemp(dir=self._scratch))
            stack.enter_context(disk_errors(self._scratch))  # looks at the disk before the folder is removed
            if spec.answer:
                socket = stack.enter_context(_listening(spec.answer))
                spec = replace(spec, mounts={**spec.mounts, HOST_SOCKET: socket})
            root = Path(private, "root")
            for folder in ("tmp", "root", self.workdir[1:]):
                (root / folder).mkdir(parents=True, exist_ok=True)
            yield (sandbox := self._start(spec, root))
            sandbox.return_inputs([self.workdir])

    def query(self, command: str) -> str:
        if (key := (type(self), command)) not in _QUERIED:
            _QUERIED[key] = super().query(command)
        return _QUERIED[key]

    def _bare_python(self, interpreter: Path) -> Path:
        """A virtual environment with nothing in it, so that only declared packages can be imported."""
        venv = Path(tempfile.mkdtemp(dir=self._scratch))
        (venv / "bin").mkdir()
        config = f"home = {interpreter.parent}\ninclude-system-site-packages = false\n"
        (venv / "pyvenv.cfg").write_text(config)
        for name in ("python", "python3"):
            (venv / "bin" / name).symlink_to(interpreter)
        return venv


def _bytes_written() -> int:
    """By this process and all the commands that have ended, to any file or pipe. Only Linux counts them."""
    with suppress(AttributeError, psutil.Error):
        return int(psutil.Process().io_counters().write_chars)
    return 0


def _remove(folder: str) -> None:
    """Python's own removal overflows on deep folders and, before 3.11.8, changes modes through links."""
    script = 'rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }'
    subprocess.run(["/bin/sh", "-c", script, "sh", folder], capture_output=True, check=False)


def _is_below(path: str, folders: Collection[str]) -> bool:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)


def _walk(start: str) -> Iterator[tuple[str, os.stat_result]]:
    """Paths are strings: over a large folder, pathlib would take longer than the kernel does."""
    pending = [start]
    while pending:
        path = pending.pop()
        status = os.lstat(path)
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            pending += (f"{path}/{name}" for name in sorted(os.listdir(path), reverse=True))  # noqa: PTH208


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransferError(f"{Path(error.filename or '').name} cannot be read: {error.strerror}") from error


@contextmanager
def _listening(answer: Answer) -> Iterator[Path]:
    """A Unix socket for a sandbox to mount. An interrupt does not wait for a slow answer."""
    answering = threading.Lock()

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with answering:
                reply = answer(self.rfile.readline(MAX_REQUEST_BYTES))
            with suppress(ConnectionError):  # the command may have reached its time limit
                self.wfile.write(reply + b"\n")

    # Not in the run folder: a socket's path may have about 100 characters.
    with (
        tempfile.TemporaryDirectory(prefix="coevo-") as folder,
        Server(address := f"{folder}/socket", Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Path(address)
        finally:
            server.shutdown()
        with answering:
            pass
