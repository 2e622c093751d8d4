"""Which files are a skill's, in a folder or a zip. Reading writes nothing, and stays inside the skill."""

import io
import json
import os
import re
import stat
import subprocess
import zipfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec, Pattern

from coevo.case_files import case_folders
from coevo.errors import InputError
from coevo.files import LITTER, MAX_TREE_BYTES, MAX_TREE_FILES, MIB, File, Tree
from coevo.skill.candidate import SKILL_FILE

EVIDENCE = ".evidence"
MANIFEST = "manifest.json"
MEMORY_FILE = ".memory.md"
"""Notes on a skill's use. They lie in its folder, and are no part of it."""
NEVER = LITTER | {".git", "__MACOSX", MEMORY_FILE}
PACKAGES = ("node_modules", ".venv")
"""Ignored unless the skill says otherwise, since the rule for them often lies in a repository around it."""
GITIGNORE = ".gitignore"


def without_cases(files: Tree) -> Tree:
    """What an agent, or a role that improves the skill, may see of it."""
    hidden = case_folders(files)
    return {name: file for name, file in files.items() if not name.startswith(hidden)}


def read_folder(folder: Path, ignored: Callable[[Path], bool] | None = None) -> Tree:
    """Without what is ignored. A link that stays inside the folder is read as what it leads to."""
    found, size = {}, 0
    for count, path in enumerate(_below(folder, folder.resolve(), ignored or ignored_in(folder)), start=1):
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            found[path] = bool(status.st_mode & stat.S_IXUSR)
            size += status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path}: not a regular file. Remove it.")
        _require_small(folder, count, size)
    return {path.relative_to(folder).as_posix(): File(path.read_bytes(), x) for path, x in found.items()}


def ignored_in(folder: Path) -> Callable[[Path], bool]:
    """Tells whether a path below a skill's folder is ignored. What git tracks or a run froze never is."""
    rules = IgnoreRules(lambda name: _regular_file(folder / name))
    recorded = cache(lambda: {str(p) for n in _recorded(folder) for p in (n, *PurePosixPath(n).parents)})

    def is_ignored(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        return rules.ignores(name, path.is_dir()) and name not in recorded()

    return is_ignored


def read_zip(file: Path) -> Tree:
    _require_small(file, 0, file.stat().st_size)
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            _require_small(file, len(entries), sum(entry.file_size for entry in entries))
            return {name: _unpacked(archive, entry) for name, entry in _members(file, entries).items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError(f"{file}: not a zip that can be read ({error}).") from error


def zipped(name: str, files: Tree) -> bytes:
    """The same bytes on any machine: no clock, and no compression, which differs between builds of zlib."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, file in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{name}/{path}")
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.data)
    return buffer.getvalue()


def _regular_file(path: Path) -> File | None:
    if path.is_symlink() or not path.is_file():
        return None
    _require_small(path, 0, path.stat().st_size)
    return File(path.read_bytes())


def _recorded(folder: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):  # `check` tells of damaged evidence
        yield from json.loads(Path(f"{folder.resolve()}{EVIDENCE}", MANIFEST).read_bytes())["files"]
    with suppress(FileNotFoundError):
        # A repository's own configuration could name a program as its monitor.
        command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", "ls-files", "-z"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        listing = subprocess.run(command, capture_output=True, env=env, check=False).stdout
        yield from os.fsdecode(listing).split("\0")


def _below(folder: Path, root: Path, ignored: Callable[[Path], bool]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in NEVER or ignored(path):
            continue
        if path.is_symlink() and not (path.exists() and path.resolve().is_relative_to(root)):
            raise InputError(f"{path}: a link that leads out of the skill, or nowhere. Put a copy there.")
        if path.is_symlink() and any(path.resolve() == above.resolve() for above in path.parents):
            raise InputError(f"{path}: a link to a folder that holds it. Remove it.")
        yield path
        if path.is_dir():
            yield from _below(path, root, ignored)


def _members(file: Path, entries: Iterable[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    members = {}
    for entry in entries:
        written = entry.filename.replace("\\", "/")  # as some Windows tools write it
        path = PurePosixPath(written)
        if path.is_absolute() or ".." in path.parts or written[1:3] == ":/":
            raise InputError(f"{file}: {entry.filename} leads out of the skill.")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(f"{file}: {entry.filename} is a link. Put a copy there.")
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{file}: {entry.filename} is encrypted, or not compressed with deflate.")
        if str(path) in members:
            raise InputError(f"{file}: holds {path} twice.")
        if path.parts and not written.endswith("/") and NEVER.isdisjoint(path.parts):
            members[str(path)] = entry
    folders = {str(above) for name in members for above in PurePosixPath(name).parents}
    if both := folders & members.keys():
        raise InputError(f"{file}: holds {min(both)} as a file and as a folder.")
    return members


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> File:
    with archive.open(entry) as stream:  # with no size, all would be inflated, whatever the entry claims
        return File(stream.read(entry.file_size + 1), bool(entry.external_attr >> 16 & stat.S_IXUSR))


def _require_small(path: Path, files: int, size: int) -> None:
    if files > MAX_TREE_FILES:
        raise InputError(f"{path}: over {MAX_TREE_FILES:,} files and folders, the limit for a skill.")
    if size > MAX_TREE_BYTES:
        raise InputError(f"{path}: over {MAX_TREE_BYTES // MIB} MiB, the limit for a skill.")


class IgnoreRules:
    """A skill's .gitignore files, which `read` gives by their paths in the skill."""

    def __init__(self, read: Callable[[str], File | None]) -> None:
        self._spec = cache(lambda folder: _spec(read(str(folder / GITIGNORE)), is_top=not folder.parts))

    def ignores(self, name: str, is_folder: bool = False) -> bool:
        path = PurePosixPath(name)
        if path.parent.parts and self.ignores(str(path.parent), is_folder=True):
            return True
        for folder in path.parents:  # the nearest has the last word
            for pattern in reversed(self._spec(folder).patterns):
                if _names(pattern, path.relative_to(folder), "/" * is_folder):
                    return bool(pattern.include) and name.lower() != SKILL_FILE.lower()
        return path.name in PACKAGES


def without_ignored(files: Tree, kept: Container[str] = ()) -> Tree:
    """As git goes on tracking a file, no rule drops one of those that are `kept`."""
    rules = IgnoreRules(files.get)
    allowed = (name for name in files if NEVER.isdisjoint(name.split("/")))
    return {name: files[name] for name in allowed if name in kept or not rules.ignores(name)}


def _names(pattern: Pattern, path: PurePosixPath, end: str) -> bool:
    """Whether it matches the path itself. To pathspec, `!out/` would also bring back all that is in `out`."""
    if not pattern.match_file(f"{path}{end}"):
        return False
    is_inherited = path.parent.parts and pattern.match_file(f"{path.parent}/")
    return not is_inherited or bool(pattern.match_file(path.name + end))


def _spec(file: File | None, is_top: bool) -> GitIgnoreSpec:
    """A pattern that hides SKILL.md keeps the skill out of a repository, and does not say what is in it."""
    lines = list(_well_formed(file.text if file else ""))
    if is_top and _hides_skill(lines):
        lines = [line for line in lines if not _hides_skill([line])]
    return GitIgnoreSpec.from_lines(lines)


def _hides_skill(lines: list[str]) -> bool:
    return GitIgnoreSpec.from_lines(lines).match_file(SKILL_FILE)


def _well_formed(text: str) -> Iterator[str]:
    """Git, too, passes over a malformed pattern."""
    for line in text.splitlines():
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            yield re.sub(r"/\*\*$", "/**/*", line)  # pathspec would take in the folder itself
