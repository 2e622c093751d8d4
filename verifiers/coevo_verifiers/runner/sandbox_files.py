"""Runs inside a sandbox: mutating its files, and putting them back as they were."""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Iterable, Iterator, Mapping

_KERNEL = ("/proc", "/sys", "/dev")


class Files:
    """The writable files below `root`, as they were at the start."""

    def __init__(self, root: Path, ignored: Path) -> None:
        self._root = root
        self._ignored = {*_KERNEL, str(ignored)}
        self._fingerprints = dict(self._scan())
        self._originals: dict[Path, tuple[bytes, os.stat_result]] = {}

    def mutate(self, contents: Mapping[str, bytes | None]) -> None:
        for name, data in contents.items():
            if self._root not in (path := self._path(name)).parents:
                raise OSError(f"{name} is behind a link that leaves the sandbox")
            status = path.lstat() if os.path.lexists(path) else None
            if status and stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                self._originals.setdefault(path, (path.read_bytes(), status))
            _replace(path, data, status)

    def undo(self) -> bool:
        """False if something was changed that cannot be put back, so that the sandbox is spent."""
        try:
            now = dict(self._scan())
            mutated = set(map(str, self._originals))
            if any(now.get(path) != old for path, old in self._fingerprints.items() if path not in mutated):
                return False
            for name in sorted(now.keys() - self._fingerprints.keys()):
                if stat.S_ISDIR(now[name][0]) and os.path.lexists(name):
                    shutil.rmtree(name)
                else:
                    Path(name).unlink(missing_ok=True)
            self.unmutate()
        except (OSError, RecursionError):
            return False
        return True

    def unmutate(self) -> None:
        """Only the files that `mutate` changed are put back, and no other is looked at."""
        while self._originals:
            path, (data, status) = self._originals.popitem()
            _replace(path, data, status)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            self._fingerprints[str(path)] = _fingerprint(path.lstat())

    def are_untouched(self) -> bool:
        return dict(self._scan()) == self._fingerprints

    def refresh(self, names: Iterable[str]) -> None:
        """Take these as they now are. Another process has mutated them and put them back."""
        for path in map(self._path, names):
            self._fingerprints[str(path)] = _fingerprint(path.lstat())

    def _path(self, name: str) -> Path:
        path = self._root / name.lstrip("/")
        return path.parent.resolve() / path.name

    def _scan(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        pending = [str(self._root), str(self._root / "dev/shm")]
        while pending:
            folder = pending.pop()
            with suppress(FileNotFoundError, PermissionError):
                if os.statvfs(folder).f_flag & os.ST_RDONLY:
                    continue
                for entry in list(os.scandir(folder)):
                    if entry.path not in self._ignored:
                        yield entry.path, _fingerprint(entry.stat(follow_symlinks=False))
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)


def _fingerprint(status: os.stat_result) -> tuple[int, ...]:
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
