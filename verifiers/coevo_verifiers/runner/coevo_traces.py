"""Damaging files in a sandbox, and removing every trace of a run: its files and its processes."""

from __future__ import annotations

import os
import shutil
import signal
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Iterator, Mapping

_KERNEL = ("/proc", "/sys", "/dev")
_SET_CHILD_SUBREAPER = 36


class Files:
    """The writable files below `root`, as they were at the start."""

    def __init__(self, root: Path, ignored: Path) -> None:
        self._root = root
        self._ignored = {*_KERNEL, str(ignored)}
        self._marks = dict(self._scan())
        self._originals: dict[Path, tuple[bytes, os.stat_result]] = {}

    def damage(self, contents: Mapping[str, bytes | None]) -> None:
        for name, data in contents.items():
            path = self._root / name.lstrip("/")
            path = path.parent.resolve() / path.name
            if self._root not in path.parents:
                raise OSError(f"{name} is behind a link that leaves the sandbox")
            status = path.lstat() if os.path.lexists(path) else None
            if status and stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                self._originals.setdefault(path, (path.read_bytes(), status))
            _replace(path, data, status)

    def undo(self) -> bool:
        """False if something was changed that cannot be put back, so that the sandbox is spent."""
        try:
            now = dict(self._scan())
            damaged = set(map(str, self._originals))
            if any(now.get(path) != mark for path, mark in self._marks.items() if path not in damaged):
                return False
            for name in sorted(now.keys() - self._marks.keys()):
                if stat.S_ISDIR(now[name][0]) and os.path.lexists(name):
                    shutil.rmtree(name)
                else:
                    Path(name).unlink(missing_ok=True)
            while self._originals:
                path, (data, status) = self._originals.popitem()
                _replace(path, data, status)
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
                self._marks[str(path)] = _mark(path.lstat())
        except (OSError, RecursionError):
            return False
        return True

    def _scan(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        pending = [str(self._root), str(self._root / "dev/shm")]
        while pending:
            folder = pending.pop()
            with suppress(FileNotFoundError, PermissionError):
                if os.statvfs(folder).f_flag & os.ST_RDONLY:
                    continue
                for entry in list(os.scandir(folder)):
                    if entry.path not in self._ignored:
                        yield entry.path, _mark(entry.stat(follow_symlinks=False))
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)


def _mark(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode, status.st_uid, status.st_gid)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _replace(path: Path, data: bytes | None, like: os.stat_result | None) -> None:
    path.unlink(missing_ok=True)
    if data is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if like and stat.S_ISREG(like.st_mode):
        if (like.st_uid, like.st_gid) != (os.getuid(), os.getgid()):
            os.chown(path, like.st_uid, like.st_gid)
        path.chmod(stat.S_IMODE(like.st_mode))


def adopt_orphans() -> bool:
    """Make processes that leave their session children of this one, so that just those can be ended."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError, AttributeError):
        return False


def end_children() -> None:
    """Returns once this process has no descendant."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for status in Path("/proc").glob("[0-9]*"):
                with suppress(OSError, IndexError):
                    if int((status / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(status.name), signal.SIGKILL)
            time.sleep(0.001)
