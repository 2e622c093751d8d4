"""The earlier versions that --against names: skills in a folder, or at a commit."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Protocol

from coevo.bank.git import Blob, Git, GitError, is_storable
from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, MIB, File, Tree, subtree
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.files import without_ignored
from coevo.skill.load import Skill, load_skill, place_of, skill_of
from coevo.store import temporary_folder, write_tree
from coevo.testing import find

_LINK, _EXECUTABLE, _PLAIN = "120000", "100755", "100644"


class Earlier(Protocol):
    @property
    def label(self) -> str: ...

    def skill(self, path: Path, name: str) -> Skill | None:
        """None if there was no such skill. Raises if it cannot be read."""

    def neighbours(self, path: Path, name: str) -> Iterator[Skill] | None:
        """The skills that lay beside it. None if that is not known."""


def earlier_versions(against: str, tested: Sequence[Path]) -> Earlier:
    """A folder that holds skills comes before a ref of the same name."""
    folder = Path(os.path.expanduser(against))  # noqa: PTH111 (Path.expanduser would raise)
    if against and os.path.exists(folder) and (found := find.skills_at(folder)):  # noqa: PTH110 (any text)
        found = [find.skill_of_run(found[0])] if len(found) == 1 else found
        others = [path for path in tested if place_of(path) != place_of(found[0])]
        return Folder(against, found, is_one_pair=len(found) == 1 and len(others) <= 1)
    tops = {_repository(against, place_of(path)) for path in tested}
    return Commit(against, {top: _commit(against, top) for top in tops})


@dataclass(frozen=True)
class Folder:
    label: str
    paths: Sequence[Path]
    is_one_pair: bool
    """So the two are compared, whatever their names."""

    def skill(self, path: Path, name: str) -> Skill | None:
        return load_skill(found) if (found := self._match(path, name)) else None

    def neighbours(self, path: Path, name: str) -> Iterator[Skill] | None:
        found = self._match(path, name) if len(self.paths) > 1 else None
        return iter(find.skills_in(find.folder_of(found))) if found else None

    def _match(self, path: Path, name: str) -> Path | None:
        """The one whose path ends most like its own, or else the one with its name."""

        def likeness(other: Path) -> int:
            ends = (str(place_of(each)).removesuffix(".skill").split("/")[::-1] for each in (path, other))
            return len(list(takewhile(lambda names: names[0] == names[1], zip(*ends, strict=False))))

        if likeness(nearest := max(self.paths, key=likeness)) or self.is_one_pair:
            return find.skill_of_run(nearest)
        for other in self.paths:
            with suppress(InputError):
                if load_skill(other := find.skill_of_run(other)).slug == name:
                    return other
        return None


@dataclass(frozen=True)
class Commit:
    label: str
    commits: Mapping[Path, str]
    """By repository."""

    def skill(self, path: Path, name: str) -> Skill | None:
        git, commit, inside = self._find(place := place_of(path))
        files = _files(git, commit, inside)
        if place.is_file():
            return _unzipped(files[inside], place.name) if inside in files else None
        files = files if inside == "." else subtree(files, f"{inside}/")
        if not any(each.lower() == SKILL_FILE.lower() for each in files):
            return None
        return _named(skill_of(without_ignored(files, kept=files)), place.name)

    def neighbours(self, path: Path, name: str) -> Iterator[Skill] | None:
        place = place_of(path)
        git, commit, inside = self._find(place)
        if inside == "." or place.parent != find.folder_of(path).resolve():
            return None
        return _descriptions(git, commit, PurePosixPath(inside).parent)

    def _find(self, place: Path) -> tuple[Git, str, str]:
        top = _repository(self.label, place)
        return Git(top), self.commits[top], place.relative_to(top).as_posix()


def _repository(ref: str, place: Path) -> Path:
    if top := next((each for each in (place, *place.parents) if (each / ".git").exists()), None):
        return top
    raise InputError(f"--against {ref}: no skill is at that path, and {place} is in no git repository.")


def _commit(ref: str, top: Path) -> str:
    commit = None
    if ref.isprintable() and not ref.startswith("-"):  # which git would read as an option
        with suppress(GitError):
            commit = Git(top).tip(ref)
    if not (commit and re.fullmatch("[0-9a-f]+", commit)):
        raise InputError(
            f"--against {ref}: no skill is at that path, and {top} has no such commit. "
            "A shallow clone, as is usual in CI, must fetch it first."
        )
    return commit


def _listing(git: Git, commit: str, path: str) -> Iterator[tuple[str, str, str, int]]:
    """The path, mode, id and size of each file and link."""
    for line in os.fsdecode(git.run("ls-tree", "-r", "-z", "-l", commit, "--", path)).split("\0")[:-1]:
        about, _, name = line.partition("\t")
        mode, _, blob, size = about.split()
        if size.isdecimal() and is_storable(name):
            yield name, mode, blob, int(size)


def _files(git: Git, commit: str, path: str) -> Tree:
    """A link is read as what it leads to, as in a folder."""
    listing = list(_listing(git, commit, path))
    if sum(size for *_, size in listing) > MAX_TREE_BYTES:
        raise InputError(f"it was over {MAX_TREE_BYTES // MIB} MiB, the limit for a skill.")
    files = git.read({n: Blob(mode if mode == _EXECUTABLE else _PLAIN, blob) for n, mode, blob, _ in listing})
    links = {name: files.pop(name).text for name, mode, *_ in listing if mode == _LINK}
    linked: dict[str, File] = {}
    for link, target in links.items():
        to = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
        linked |= {link + n.removeprefix(to): f for n, f in files.items() if f"{n}/".startswith(f"{to}/")}
    return files | linked


def _descriptions(git: Git, commit: str, folder: PurePosixPath) -> Iterator[Skill]:
    """Each with its SKILL.md alone."""
    blobs = {
        name: Blob(_PLAIN, blob)
        for name, _, blob, _ in _listing(git, commit, str(folder))
        if (path := PurePosixPath(name)).name.lower() == SKILL_FILE.lower() and path.parents[1:2] == (folder,)
    }
    for name, file in git.read(blobs).items():
        with suppress(InputError):
            yield _named(skill_of({SKILL_FILE: file}), PurePosixPath(name).parent.name)


def _named(skill: Skill, folder: str) -> Skill:
    return replace(skill, name=skill.name or folder)


def _unzipped(archive: File, name: str) -> Skill:
    with temporary_folder() as folder:
        write_tree(folder, {name: archive})
        return load_skill(folder / name)
