"""Telling a full disk, or a spent quota, from every other failure."""

import errno
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coevo.errors import DiskFullError, naming

MIN_FREE_BYTES = 1 << 20
"""With less, a disk counts as full: a write that failed may have left some blocks over."""

_MIN_FREE_FILES = 16
_PROBE_BYTES = 1 << 16
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def disk_full(place: str | Path | None) -> DiskFullError:
    disk = f"the disk that holds {place}" if place else "a disk"
    return DiskFullError(f"No space is left on {disk}, or its quota is spent. Make room, and try again.")


def free_bytes(folder: Path) -> int:
    """Zero if the disk can hold hardly any more files."""
    disk = os.statvfs(folder)
    return 0 if disk.f_files and disk.f_favail < _MIN_FREE_FILES else disk.f_bavail * disk.f_frsize


def is_full(folder: Path) -> bool:
    try:
        if free_bytes(folder) < MIN_FREE_BYTES:
            return True
        with _taking(folder, _PROBE_BYTES):  # only a write shows a quota
            return False
    except OSError as error:
        return error.errno in _NO_SPACE


def reports_no_space(message: str) -> bool:
    """For tools of our own that give no error number. What a sandbox prints is no evidence."""
    return any(os.strerror(number).lower() in message.lower() for number in _NO_SPACE)


@contextmanager
def disk_errors(folder: Path | None = None) -> Iterator[None]:
    """Turns an error into a `DiskFullError` if lack of space caused it, or if `folder` has none left."""
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        if folder and is_full(folder):
            raise disk_full(folder) from error
        if cause := _lack_of_space(error):
            raise disk_full(getattr(cause, "filename", None)) from error
        raise


@contextmanager
def space_reserved(folder: Path) -> Iterator[None]:
    """Around work whose result must not be lost: keeps space in `folder` until it is time to write."""
    with disk_errors(), _taking(folder, MIN_FREE_BYTES):
        yield


@contextmanager
def _taking(folder: Path, size: int) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        while file.tell() < size:
            with naming(folder):
                file.write(bytes(size - file.tell()))
        yield


def _lack_of_space(error: BaseException | None) -> BaseException | None:
    while error and not (
        getattr(error, "errno", None) in _NO_SPACE
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or (isinstance(error, shutil.Error) and reports_no_space(str(error)))
    ):
        error = error.__cause__ or error.__context__
    return error
