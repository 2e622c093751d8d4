"""A user's git checkout, or a folder in one, as far as git lists it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from coevo.task.git import ask_checkout

_SUBMODULE = "160000"
_HEADS = "refs/heads/"


@dataclass(frozen=True)
class Checkout:
    folder: Path
    prefix: str
    """The folder's path from the top of the checkout, with a slash at its end. Empty for the top."""
    store: Path
    """The .git that holds the objects, which a linked worktree shares with others."""
    hashes: str
    tracked: frozenset[str]
    submodules: frozenset[str]
    sparse: frozenset[str]
    """Tracked, and not checked out. These three are paths from `folder`."""
    branch: str
    refs: dict[str, str]
    """Local branches and tags, with `branch` at the commit that is checked out, if there is one."""

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        """None if no repository tracks anything in this resolved folder. Raises GitError."""
        if not (
            folder.is_dir() and any(os.path.lexists(each / ".git") for each in (folder, *folder.parents))
        ):
            return None

        def ask(*arguments: str) -> str:
            return ask_checkout(folder, *arguments).removesuffix("\n")

        prefix = ask("rev-parse", "--show-prefix")
        entries = [line.partition("\t") for line in ask("ls-files", "-z", "-t", "--stage").split("\0")[:-1]]
        if prefix and not entries:
            return None
        listed = ask("for-each-ref", "--format=%(refname) %(objectname)", _HEADS, "refs/tags/")
        refs = dict(line.split(" ") for line in listed.split("\n") if line)
        branch = _HEADS + (ask("branch", "--show-current") or "detached")
        if head := ask("rev-parse", "--revs-only", "HEAD"):
            refs[branch] = head
        return cls(
            folder,
            prefix,
            store=folder / ask("rev-parse", "--git-common-dir"),
            hashes=ask("rev-parse", "--show-object-format"),
            tracked=frozenset(path for _, _, path in entries),
            submodules=frozenset(path for about, _, path in entries if about.split()[1] == _SUBMODULE),
            sparse=frozenset(path for about, _, path in entries if about.startswith("S")),
            branch=branch,
            refs=refs,
        )

    @cached_property
    def tracked_paths(self) -> frozenset[str]:
        """The files, and the folders that hold them."""
        return self.tracked | {str(folder) for path in self.tracked for folder in PurePosixPath(path).parents}
