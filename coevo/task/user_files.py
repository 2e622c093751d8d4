"""Sorting a user's files: which are inputs, and which of a task's folder coevo does not read."""

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from coevo.errors import InputError, file_errors
from coevo.files import LITTER, File
from coevo.sandbox.masking import NO_SECRETS, Secrets
from coevo.secret_detection import find_key, is_named_for_keys
from coevo.settings import CONFIG_FILE

MAX_FILES = 100_000
BY_PRODUCT = re.compile(r"\.gitkeep|\._.*|~\$.*|\.~lock\..*#|Thumbs\.db|desktop\.ini|__MACOSX")
"""Names of what file managers, office programs and git leave beside a person's files."""
_FOR_PEOPLE = re.compile(
    r"\..*|(readme|licen[cs]es?|copying|notice|authors|citation|changelog|contributing)([._-].*)?",
    re.IGNORECASE,
)
_OURS = (CONFIG_FILE.name, "coevo-runs", "recording", "web")  # web/ has the pages that a recording found
_WORDS = ("instruction.md", "expectations.md")
_IN_A_CASE = {"examples": ("input", "expected", *_WORDS), "instances": ("environment", "tests", *_WORDS)}
_SEARCHED = 100_000
"""Of a tracked dot file, in bytes, for a key."""
_APART, _OWN, _NAMED = "named by another flag", "coevo's own", "named like credentials"
_KEY, _SECRET, _LEFT = "holds a key", "holds a secret's value", "left by another program"


class Gathered(NamedTuple):
    files: dict[str, Path]
    """Regular files, by their paths in the folder."""
    left_out: dict[str, str]
    """With the reason for each."""
    links: dict[str, Path]
    """Those that git tracks, and that stay links, with their targets."""

    @property
    def private(self) -> set[str]:
        """What is left out because no role may see it."""
        return {name for name, why in self.left_out.items() if why in (_APART, _OWN, _NAMED, _KEY, _SECRET)}


def gather(
    place: Path,
    flag: str,
    apart: Collection[Path] = (),
    secrets: Secrets = NO_SECRETS,
    tracked: Collection[str] = (),
) -> Gathered:
    """`place` is a folder or one file. `apart` are resolved paths that serve the run in another way."""
    found, top = Gathered({}, {}, {}), place.expanduser().resolve()
    with file_errors(place):
        if not (top.is_file() or top.is_dir()):
            raise InputError(f"{place}: no such file or folder, for {flag}.")
        entries = [(place.name, top, None)] if top.is_file() else _entries(top, top, apart, tracked)
        for name, path, reason in entries:
            if not reason and name in tracked and path.is_symlink() and _stays_inside(path, top):
                found.links[name] = path.readlink()
            elif why := reason or (secrets.are_in(path) and _SECRET):
                found.left_out[name] = why
            else:
                found.files[name] = path
            if len(found.files) > MAX_FILES:
                raise InputError(f"{place}: over {MAX_FILES:,} files. Name a smaller folder with {flag}.")
    if not found.files:
        only = "".join(f", only {name} ({why})" for name, why in list(found.left_out.items())[:1])
        raise InputError(f"{place}: holds no file for {flag}{only}.")
    return found


def _entries(
    folder: Path, top: Path, apart: Collection[Path], tracked: Collection[str], above: str | None = None
) -> Iterator[tuple[str, Path, str | None]]:
    """`above` is why the folder would be left out, if git tracked nothing in it."""
    for path in sorted(folder.iterdir()):
        name, is_link = path.relative_to(top).as_posix(), path.is_symlink()
        if path.name in LITTER:
            yield from [(name, path, _LEFT)] * (name in tracked)
            continue
        reason = usual = above or (_why_not_link(path, top, apart) if is_link else _why_not(path, apart))
        if name in tracked and (not is_link or _stays_inside(path, top)):
            reason = _why_not_tracked(path, name, apart) if usual else None
        if reason or is_link or not path.is_dir():
            yield name, path, reason
        else:
            yield from _entries(path, top, apart, tracked, usual)


def _why_not_tracked(path: Path, name: str, apart: Collection[Path]) -> str | None:
    """Of the usual reasons, only those that protect the user hold for what git tracks."""
    if (usual := _why_not(path, apart)) in (_APART, _OWN):
        return usual
    if path.is_symlink() or path.is_dir():
        return None
    if not path.is_file():
        return usual
    if is_named_for_keys(name):
        return _NAMED
    with path.open("rb") as stream:
        return _KEY if "/." in f"/{name}" and find_key({name: File(stream.read(_SEARCHED))}) else None


def _stays_inside(link: Path, top: Path) -> bool:
    """Both as it is written and as it resolves, so that it does in a copy of the folder too."""
    written = posixpath.normpath(link.parent.relative_to(top) / link.readlink())
    return not f"{written}/".startswith(("/", "../")) and link.exists() and link.resolve().is_relative_to(top)


def _why_not(path: Path, apart: Collection[Path]) -> str | None:
    if path in apart:
        return _APART
    if path.name.startswith("."):
        return "hidden"
    if BY_PRODUCT.fullmatch(path.name):
        return _LEFT
    if path.name in (CONFIG_FILE.name, "coevo-runs") or _holds(path, "run.json", ".lock"):
        return _OWN
    if path.name == "node_modules" or _holds(path, "pyvenv.cfg"):
        return "installed packages"
    if path.is_file():
        return _NAMED if is_named_for_keys(path.name) else None
    return None if path.is_dir() else "no regular file"


def _why_not_link(link: Path, top: Path, apart: Collection[Path]) -> str | None:
    """A link counts as its file only if that is an input too."""
    if not (link.is_file() and (target := link.resolve()).is_relative_to(top)):
        return "a link to no input"
    way = (path for path in (link, target, *target.parents) if top in path.parents)
    return next(filter(None, (_why_not(path, apart) for path in way)), None)


def _holds(folder: Path, *names: str) -> bool:
    return folder.is_dir() and all((folder / name).exists() for name in names)


def ignored_in(task: Path, read: Collection[str]) -> tuple[str, ...]:
    """`read` names what is read at the top, besides the cases. A folder's name ends in a slash."""
    with file_errors(task):
        found = list(_others(task, (*read, *_IN_A_CASE, *_OURS)))
        for kind, parts in _IN_A_CASE.items():
            for case in _others(task / kind, ()):
                found += _others(case, parts) if case.is_dir() and not case.name.startswith("__") else [case]
        return tuple(sorted(path.relative_to(task).as_posix() + "/" * path.is_dir() for path in found))


def _others(folder: Path, read: Collection[str]) -> Iterator[Path]:
    for path in folder.glob("*"):
        is_usual = path.name in LITTER or BY_PRODUCT.fullmatch(path.name) or _FOR_PEOPLE.fullmatch(path.name)
        is_empty_or_a_run = path.is_dir() and (not any(path.glob("*")) or any(path.glob(".lock")))
        if not (path.name in read or is_usual or is_empty_or_a_run):
            yield path
