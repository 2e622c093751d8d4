"""A task's inputs, for sandboxes that are folders. A copy that one leaves untouched serves the next.

What passes on, by renaming, is each file, link or whole folder in which nothing has changed. The rest is
made anew from the task's. A name here is a path in the inputs: "/data/a.csv", or "" for their folder.
"""
# Over a large folder, pathlib would take longer than the kernel does.
# ruff: noqa: PTH101, PTH102, PTH104, PTH115, PTH211

import itertools
import mmap
import os
import shutil
import stat
import tempfile
import time
import weakref
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from coevo.errors import InputError
from coevo.files import walk

Mark = tuple[int, ...]


def mark(status: os.stat_result) -> Mark:
    """Differs if the file was touched at all: a command can set every time stamp but ctime."""
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class InputCopies:
    def __init__(self, folder: Path | None, left_out: Collection[str], scratch: Path) -> None:
        self._folder = folder
        self._left_out = tuple(f"/{name}/" for name in left_out)
        self._store = Path(tempfile.mkdtemp(dir=scratch))
        weakref.finalize(self, shutil.rmtree, self._store, ignore_errors=True)
        self._numbers = itertools.count()
        self._spares: defaultdict[str, list[str]] = defaultdict(list)

    def lay_out(self, target: str) -> dict[str, Mark]:
        """Fill an empty folder. Gives each name's mark, a folder's before those of what it holds."""
        reused = set()
        for name, original in self._listing.items():
            if (name and _parent(name) in reused) or self._reuse(name, target):
                reused.add(name)
            else:
                self._copy(name, original, target)
        marks = {name: _set_times(target + name, original) for name, original in self._listing.items()}
        self._await_tick(max((ctime for *_, ctime in marks.values()), default=0))
        return marks

    def take_back(self, target: str, marks: Mapping[str, Mark]) -> None:
        """Move out what still has its marks. Nothing may be running in the sandbox."""
        if not (marks and self._marks_hold):
            return
        is_real = cache(lambda folder: os.path.realpath(folder) == folder)
        untouched = dict.fromkeys(marks, True)
        for name in reversed(untouched):
            path = target + name
            if not (untouched[name] and is_real(_parent(path)) and _mark_at(path) == marks[name]):
                untouched[name] = False
                if _parent(name) in untouched:
                    untouched[_parent(name)] = False
        for name in filter(untouched.get, marks):
            if not (name and untouched.get(_parent(name))):
                with suppress(OSError):  # its folder may have been locked
                    os.rename(target + name, spare := f"{self._store}/{next(self._numbers)}")
                    self._spares[name].append(spare)

    @cached_property
    def _listing(self) -> dict[str, os.stat_result]:
        if self._folder is None:
            return {}
        try:
            found = {f"/{path.relative_to(self._folder)}": path.lstat() for path in walk(self._folder)}
            found = {"": self._folder.stat(), **found}
        except OSError as error:
            raise _uncopied(error.filename, error) from error
        return {name: status for name, status in found.items() if not f"{name}/".startswith(self._left_out)}

    @cached_property
    def _marks_hold(self) -> bool:
        """Not on tmpfs, where a write through a memory map can leave every time stamp as it was."""
        with tempfile.TemporaryFile(dir=self._store, buffering=0) as file:
            file.write(b"0")  # on a full disk, a write to a mapped hole would kill this process
            before = os.fstat(file.fileno())
            self._await_tick(before.st_ctime_ns)
            with mmap.mmap(file.fileno(), 1) as mapped:
                mapped[0] += 1
            return mark(os.fstat(file.fileno())) != mark(before)

    def _reuse(self, name: str, target: str) -> bool:
        with suppress(IndexError):  # popping is atomic, where asking first would race with other threads
            os.rename(self._spares[name].pop(), target + name)
            return True
        return False

    def _copy(self, name: str, original: os.stat_result, target: str) -> None:
        source, path = f"{self._folder}{name}", target + name
        try:
            if stat.S_ISLNK(original.st_mode):
                os.symlink(os.readlink(source), path)
                return
            if not stat.S_ISDIR(original.st_mode):
                shutil.copyfile(source, path)
            elif name:
                os.mkdir(path)
            # As for root in a container, read-only inputs are writable.
            os.chmod(path, stat.S_IMODE(original.st_mode) | stat.S_IWUSR)
        except OSError as error:
            raise _uncopied(source, error) from error

    def _await_tick(self, ctime: int) -> None:
        """A file system's clock is coarse, and a change within the same tick would leave a mark as it is."""
        self._store.touch()
        while self._store.stat().st_ctime_ns == ctime:
            time.sleep(0.001)
            self._store.touch()


def _set_times(path: str, original: os.stat_result) -> Mark:
    """Give a copy its original's time stamps. A spare needs that too, if it has been read."""
    status, stamps = os.lstat(path), (original.st_atime_ns, original.st_mtime_ns)
    if (status.st_atime_ns, status.st_mtime_ns) != stamps:
        os.utime(path, ns=stamps, follow_symlinks=False)
        status = os.lstat(path)
    return mark(status)


def _mark_at(path: str) -> Mark | None:
    with suppress(OSError):
        return mark(os.lstat(path))
    return None


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def _uncopied(path: str, error: OSError) -> InputError:
    return InputError(f"{path}: this input cannot be copied into a sandbox: {error.strerror or error}")
