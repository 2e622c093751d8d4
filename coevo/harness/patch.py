"""What a result changed in the task's repository, as a patch for `git apply` in the user's checkout."""

import os
import stat
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from coevo.files import walk
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo.task.git import GitError, fresh_repository, quoted
from coevo.task.repository import Repository, is_gits_own

_Blob = tuple[str, int, bytes]
"""A path, its `st_mode`, and the file's content or the link's target."""


def write_patch(file: Path, result: Snapshot, harness: Harness) -> list[str]:
    """There is no file if nothing was edited. Gives notes for the user."""
    file.unlink(missing_ok=True)
    try:
        if repository := harness.task.repository:
            _write(file, result, repository, harness.sandboxes.workdir)
    except GitError as error:
        file.unlink(missing_ok=True)
        return [f"The edited files are among the outputs, but no patch could be made of them: {error}."]
    return []


def _write(file: Path, result: Snapshot, repository: Repository, workdir: str) -> None:
    changes = ((repository.path_of(c.path, workdir), c) for c in result.changes() if not c.is_folder)
    edits = {c.path: path for path, c in changes if path is not None and repository.is_edit(path)}
    if not edits:
        return
    sides = {"before": _before(repository.folder, edits.values()), "after": _after(result, edits)}
    with fresh_repository() as git, tempfile.TemporaryFile() as stream:
        prefix = repository.prefix
        for name, blobs in sides.items():
            stream.write(b"commit refs/heads/%s\ncommitter coevo <> 0 +0000\ndata 0\n" % name.encode())
            for path, mode, data in blobs:
                kind = 120000 if stat.S_ISLNK(mode) else 100755 if mode & stat.S_IXUSR else 100644
                stream.write(b"M %d inline %s\ndata %d\n" % (kind, quoted(prefix + path), len(data)))
                stream.write(data)
        stream.seek(0)
        git.run("fast-import", "--quiet", given=stream)
        git.run("diff-tree", "-p", "-M", "--binary", f"--output={file.absolute()}", *sides, "--")
    if not file.stat().st_size:
        file.unlink()


def _before(folder: Path, paths: Iterable[str]) -> Iterator[_Blob]:
    """A folder among the paths was deleted, or something else took its place."""
    top = folder.resolve()
    for start in (top / path for path in sorted(set(paths))):
        if not os.path.lexists(start) or start.parent.resolve() != start.parent:
            continue
        for each in walk(start) if start.is_dir() and not start.is_symlink() else [start]:
            name, mode = each.relative_to(top).as_posix(), each.lstat().st_mode
            if not (stat.S_ISDIR(mode) or is_gits_own(name)):
                yield name, mode, os.fsencode(each.readlink()) if each.is_symlink() else each.read_bytes()


def _after(result: Snapshot, edits: dict[str, str]) -> Iterator[_Blob]:
    for kind, (info, content) in result.entries():
        if kind == "deleted" or (path := edits.get(f"/{info.name}")) is None:
            continue
        if content:
            yield path, info.mode, content.read()
        elif info.type == tarfile.SYMTYPE:
            yield path, stat.S_IFLNK, os.fsencode(info.linkname)
        elif info.islnk():
            yield from ((path, info.mode, data) for data in result.read({f"/{info.linkname}"}).values())
