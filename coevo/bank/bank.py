"""A bank is a git repository. Each change is one commit, made under a lock, and then shown in the folder."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from coevo.bank import checkout
from coevo.bank.change import Change
from coevo.bank.git import BRANCH, Git
from coevo.bank.records import ARCHIVED, INFO, BankInfo
from coevo.bank.view import View
from coevo.errors import InputError, file_errors
from coevo.files import LITTER, File
from coevo.settings import Settings
from coevo.store import as_file, read_text, write_atomically

_GIT_FILES = {
    ".gitattributes": File(b"* -text\n"),
    ".gitignore": File(b"__pycache__/\n.DS_Store\n/report.html\n"),
}


class Bank:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._git = Git(self.path)
        self.private = self.path / ".git" / "coevo"
        """For what is never shared."""
        self._unfinished = self.private / "pending"
        """While a write is under way: the commit that the folder shows."""
        self._member = self.private / "member"

    @classmethod
    def of(cls, settings: Settings, create: bool = False) -> Self:
        if settings.bank is None:
            raise InputError(
                'No bank is named. Pass --bank DIR, set COEVO_BANK, or put `bank = "DIR"` in coevo.toml.'
            )
        return cls.open(settings.bank, create)

    @classmethod
    def open(cls, path: Path, create: bool = False) -> Self:
        bank = cls(path)
        with file_errors(path):
            bank._require_bank(create)
            if not bank._member.exists() or bank._unfinished.exists():
                with bank.locked():  # which starts a new bank, or finishes a killed writer's work
                    pass
        return bank

    def now(self) -> View:
        return self._view(self._git)

    @contextmanager
    def changing(self, message: str) -> Iterator[Change]:
        """Others wait meanwhile, so run no model and no sandbox inside."""
        with self.locked() as view:
            yield (change := Change(view, message))
            if view.files(*change.writes) != {path: file for path, file in change.writes.items() if file}:
                self.commit(change)

    @contextmanager
    def locked(self) -> Iterator[View]:
        """Be the one writer. Whatever a killed one left is put right first."""
        with file_errors(self.path):
            self.private.mkdir(parents=True, exist_ok=True)
            lock = (self.private / "lock").open("w")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            git = Git(self.path, lock.fileno())
            if self._unfinished.exists():
                # Only after a kill: at other times they are those of a fetch, or of a person's own git.
                for stale in (*self.path.glob(".git/*.lock"), *self.path.glob(".git/refs/**/*.lock")):
                    stale.unlink()
                self._catch_up(git)
            write_atomically(self._unfinished, "" if self._is_new else git.tip() or "")
            try:
                if not self._member.exists():
                    self._start(git)
                yield self._view(git)
            finally:
                self._catch_up(git)

    def commit(self, change: Change, merged: str | None = None) -> None:
        """For whoever holds the bank."""
        if edited := list(checkout.hand_edits(change.view, change.writes)):
            raise InputError("\n".join(edited))
        change.view.git.commit([change.view.commit, merged], change.message, change.writes)

    def take_new_member_name(self, view: View) -> View:
        """For whoever holds a bank that was copied whole, and so shares its member's name with another."""
        git, name = view.git, secrets.token_hex(4)
        marks = {path: file for path, file in view.files(ARCHIVED).items() if path.endswith(view.member)}
        moved = {path.removesuffix(view.member) + name: file for path, file in marks.items()}
        # In this order, a kill at any point leaves the same skills archived.
        git.commit([view.commit], "Take a name of its own", moved)
        write_atomically(self._member, name)
        git.commit([git.tip()], "Give up the shared name", dict.fromkeys(marks))
        return self._view(git)

    @property
    def _is_new(self) -> bool:
        return not all((self.path / ".git" / name).exists() for name in ("HEAD", "objects", "refs"))

    def _start(self, git: Git) -> None:
        """A new bank, or a clone that coevo has not yet used."""
        git.run("init", "--quiet", "--template=", f"--initial-branch={BRANCH}")
        if git.tip() is None:
            git.commit([], "Start a skill bank", {INFO: as_file(BankInfo()), **_GIT_FILES})
        write_atomically(self._member, secrets.token_hex(4))

    def _view(self, git: Git) -> View:
        return View(git, git.tip(), read_text(self._member) if self._member.exists() else "")

    def _catch_up(self, git: Git) -> None:
        shown = self._unfinished.read_text(encoding="utf-8") or None
        if not self._is_new and (view := self._view(git)).commit != shown:
            checkout.update(view.at(shown), view, self.private / "staging")
        self._unfinished.unlink()

    def _require_bank(self, create: bool) -> None:
        if not self._is_new and self._git.tip():
            if not self.now().document(INFO, BankInfo):
                raise InputError(f"{self.path} is a git repository, but not a bank. Name a new folder.")
        elif self.path.exists() and {entry.name for entry in self.path.iterdir()} - {".git", *LITTER}:
            raise InputError(
                f"{self.path} is neither a bank nor empty. Name a new folder, and bring skills into it with "
                "`coevo bank add`."
            )
        elif not create:
            raise InputError(
                f"{self.path} is not a bank. Start one with `coevo bank add`, or `coevo bank sync URL`."
            )
