"""Keeping a bank's folder in step with its history. A skill's folder is swapped whole, or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from coevo.bank.git import Writes, batched
from coevo.bank.records import ARCHIVED, SKILLS
from coevo.bank.version import portable
from coevo.bank.view import View, paths_of
from coevo.errors import InputError, some
from coevo.files import Tree, subtree
from coevo.runs.frozen import EVIDENCE
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.files import MEMORY_FILE, ignored_in, read_folder
from coevo.skill.load import skill_of
from coevo.store import write_tree


def update(before: View, after: View, staging: Path) -> None:
    """It may be cut short and done again."""
    git, changed = after.git, after.git.changed(before.commit, after.commit)
    for units in batched(_units(changed, after.member)):
        files = after.files(*units)
        for unit in units:
            shutil.rmtree(staging, ignore_errors=True)
            whole = {path: file for path, file in files.items() if f"{path}/".startswith(f"{unit}/")}
            write_tree(staging, {} if _is_hidden(after, unit) else whole)
            if (staging / unit / SKILL_FILE).is_file() and (shown := git.folder / unit).is_dir():
                _copy_ignored(shown, staging / unit, ignored_in(shown))
            _swap(staging / unit, git.folder / unit, staging / ".old")
    shutil.rmtree(staging, ignore_errors=True)
    _update_index(after, changed)


def hand_edits(view: View, writes: Writes) -> Iterator[str]:
    """A sentence for each folder in which these writes would undo what a person or an agent did."""
    wanted = {path: file for path, file in writes.items() if file}
    for unit in _units(writes, view.member):
        folder = view.git.folder / unit
        if unit.startswith(f"{SKILLS}/") and not unit.endswith(EVIDENCE) and folder.is_dir():
            new = subtree(wanted, f"{unit}/")
            try:
                # If the skill goes, its ignored files would go with it.
                found = read_folder(folder, None if SKILL_FILE in new else lambda _: False)
                known = _contents(subtree(view.files(unit), f"{unit}/"))
            except InputError as error:
                yield str(error)
                continue
            if _contents(found) != known and not _is_taken_in(found, folder.name, new):
                changed = sorted({name for name, _ in _contents(found).items() ^ known.items()})
                keep = "To test and keep that, run `coevo bank add` on it."
                drop = f"To drop it, run `git restore {unit}` and `git clean -fdx {unit}` in the bank."
                yield f"{folder} has been changed by hand ({some(changed)}). {keep} {drop}"


def _is_taken_in(found: Tree, name: str, wanted: Tree) -> bool:
    """As it is, or with the frontmatter that `bank add` gives it."""
    with suppress(InputError):
        return _contents(wanted) in (_contents(found), _contents(portable(skill_of(found), name)))
    return False


def _contents(tree: Tree) -> dict[str, bytes]:
    return {name: file.data for name, file in tree.items() if name != MEMORY_FILE}


def _units(paths: Iterable[str], member: str) -> list[str]:
    """What is put in place in one go: a folder in skills/, or any other file."""
    units: set[str] = set()
    for path in paths:
        top, *rest = path.split("/")
        if top == ARCHIVED and rest[1:] == [member]:
            archived = paths_of(rest[0])
            units |= {archived.skill, archived.evidence}
        units.add(f"{top}/{rest[0]}" if top == SKILLS and rest and rest[1:] != [MEMORY_FILE] else path)
    return sorted(units - {f"{unit}/{MEMORY_FILE}" for unit in units})


def _is_hidden(view: View, path: str) -> bool:
    top, *rest = path.split("/")
    return top == SKILLS and bool(rest) and view.is_archived(rest[0].removesuffix(EVIDENCE))


def _copy_ignored(old: Path, new: Path, ignored: Callable[[Path], bool]) -> None:
    """Installed packages and local settings are in no version, and outlast each."""
    for path in old.iterdir():
        is_folder, target = path.is_dir() and not path.is_symlink(), new / path.name
        if target.is_file():
            continue
        if is_folder and (target.exists() or not ignored(path)):
            _copy_ignored(path, target, ignored)
        elif is_folder:
            shutil.copytree(path, target, symlinks=True)
        elif ignored(path):
            new.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target, follow_symlinks=False)


def _swap(new: Path, place: Path, aside: Path) -> None:
    if os.path.lexists(place) and not (new.is_file() and place.is_file()):
        place.rename(aside)
    if new.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        new.replace(place)
    elif place.parent.name != SKILLS:
        with suppress(OSError):
            os.removedirs(place.parent)


def _update_index(view: View, changed: Sequence[str]) -> None:
    """So that `git status` in the bank shows only what a person has done."""
    blobs = view.git.blobs(view.commit, _units(changed, view.member))
    lines = [f"0 {'0' * len(view.commit or '')}\t{path}" for path in changed if path not in blobs]
    lines += [f"{blob.mode} {blob.id}\t{path}" for path, blob in blobs.items()]
    view.git.run("update-index", "-z", "--index-info", given=_nul_terminated(lines))
    if hidden := [path for path in blobs if _is_hidden(view, path)]:
        view.git.run("update-index", "-z", "--skip-worktree", "--stdin", given=_nul_terminated(hidden))


def _nul_terminated(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)
