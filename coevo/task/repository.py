"""The git repository among a task's inputs, which the job may edit in place."""

import os
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from pathspec import GitIgnoreSpec

from coevo.files import LITTER, File
from coevo.sandbox.environment import Environment

PREFIX = "coevo-prefix"
"""In the .git of a copy: where the user's folder lies in their checkout."""

_MADE_BY_TOOLS = re.compile(r"\.\w*cache|\.(venv|tox|nox|eggs)|node_modules|site-packages")


@dataclass(frozen=True)
class Repository:
    """Its methods take paths from its own folder."""

    folder: Path
    place: str
    """From the working folder."""

    @classmethod
    def of(cls, environment: Environment) -> Self | None:
        """The folder of inputs itself, or the only repository directly in it."""
        if not (top := environment.folder) or environment.dockerfile:
            return None
        found = list(top.glob(".git/HEAD")) or list(top.glob("*/.git/HEAD"))
        folder = found[0].parents[1] if len(found) == 1 else None
        return cls(folder, folder.relative_to(top).as_posix()) if folder else None

    @property
    def prefix(self) -> str:
        file = self.folder / ".git" / PREFIX
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""

    def path_of(self, path: str, workdir: str) -> str | None:
        """Of an absolute path in a sandbox. None if it lies outside."""
        top = posixpath.normpath(posixpath.join(workdir, self.place)).rstrip("/")
        return path[len(top) + 1 :] if f"{path}/".startswith(f"{top}/") else None

    def is_edit(self, path: str) -> bool:
        """Whether a change here is work: to a file that was given, or a new one that git would list."""
        if is_gits_own(path):
            return False
        if os.path.lexists(self.folder / path):
            return True
        is_litter = any(part in LITTER or _MADE_BY_TOOLS.fullmatch(part) for part in path.split("/"))
        return not (is_litter or self._is_ignored(PurePosixPath(path)))

    def _is_ignored(self, path: PurePosixPath) -> bool:
        """The nearest .gitignore that speaks of it decides."""
        found = (self._rules(above).check_file(path.relative_to(above)).include for above in path.parents)
        return next((ignored for ignored in found if ignored is not None), False)

    def _rules(self, folder: PurePosixPath) -> GitIgnoreSpec:
        if folder not in self._known_rules:
            file, patterns = self.folder / folder / ".gitignore", GitIgnoreSpec([])
            for line in File(file.read_bytes()).text.splitlines() if os.path.isfile(file) else ():  # noqa: PTH113 (takes any text)
                with suppress(ValueError):  # git, too, passes over a malformed one
                    patterns += GitIgnoreSpec.from_lines([line])
            self._known_rules[folder] = patterns
        return self._known_rules[folder]

    @cached_property
    def _known_rules(self) -> dict[PurePosixPath, GitIgnoreSpec]:
        return {}


def is_gits_own(path: str) -> bool:
    return ".git" in path.lower().split("/")
