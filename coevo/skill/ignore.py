"""Which of the files in a skill's folder belong to the skill."""

import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec, Pattern

from coevo.files import LITTER, File, Tree
from coevo.skill.candidate import SKILL_FILE

MEMORY_FILE = ".memory.md"
"""Notes on a skill's use. They lie in its folder, and are no part of it."""
NEVER = LITTER | {".git", "__MACOSX", MEMORY_FILE}
PACKAGES = ("node_modules", ".venv")
"""Ignored unless the skill says otherwise, since the rule for them often lies in a repository around it."""
GITIGNORE = ".gitignore"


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
    return {
        name: file
        for name, file in files.items()
        if NEVER.isdisjoint(name.split("/")) and (name in kept or not rules.ignores(name))
    }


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
