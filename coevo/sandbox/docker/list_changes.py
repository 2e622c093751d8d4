"""Runs inside a container, on any Python from 3.8: `list_changes.py [LISTING START]`.

Alone, it prints a listing of the file system. Given the untouched image's, and when the container started,
it prints what differs. The engine can say that too, but takes several times as long over it.
"""

from __future__ import annotations

import json
import os
import stat
import sys
from typing import Iterator

_NOT_THE_IMAGES = {"/proc", "/sys", "/dev", "/coevo", "/.dockerenv", "/run/.containerenv", "/run/secrets"}
_NOT_THE_IMAGES |= {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/mtab"}


def _walk() -> Iterator[tuple[str, os.stat_result]]:
    pending = ["/"]
    while pending:
        for entry in os.scandir(pending.pop()):
            if entry.path not in _NOT_THE_IMAGES:
                yield entry.path, (status := entry.stat(follow_symlinks=False))
                if stat.S_ISDIR(status.st_mode):
                    pending.append(entry.path)


def _mark(status: os.stat_result) -> list[int]:
    """It begins with the mode."""
    if stat.S_ISDIR(status.st_mode):
        return [status.st_mode]
    return [status.st_mode, status.st_uid, status.st_gid, status.st_size, int(status.st_mtime)]


def _changes(listing: str, start: str) -> dict[str, str]:
    with open(listing, "rb") as file:  # noqa: PTH123 (pathlib takes longer to import than this does to run)
        before = json.load(file)
    changes = {}
    for path, status in _walk():
        was_touched = status.st_ctime >= int(start) / 1e9 and not stat.S_ISDIR(status.st_mode)
        if (mark := before.pop(path, None)) != _mark(status) or was_touched:
            changes[path] = "modified" if mark else "added"
    return {**changes, **dict.fromkeys(before, "deleted")}


if __name__ == "__main__":
    print(json.dumps(_changes(*sys.argv[1:]) if sys.argv[1:] else {path: _mark(s) for path, s in _walk()}))
