"""A bank is a git repository. Each change is one commit, made under a lock, and then shown in the folder."""

import fcntl
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from coevo.bank import checkout
from coevo.bank.git import BRANCH, Git
from coevo.bank.records import ARCHIVED, INFO, LESSONS, PENDING, BankInfo
from coevo.bank.version import Version
from coevo.bank.view import View, memory_of, paths_of, stored_files
from coevo.errors import InputError, file_errors
from coevo.files import LITTER, File
from coevo.settings import Settings
from coevo.skill import memory
from coevo.store import Record, as_file, read_text, write_atomically

_IGNORED = b"__pycache__/\n.DS_Store\n/report.html\n"
_GIT_FILES = {".gitattributes": File(b"* -text\n"), ".gitignore": File(_IGNORED)}


@dataclass
class Change:
    """The writes of one commit. `view` is the bank before them, and cannot change meanwhile."""

    view: View
    message: str
    writes: dict[str, File | None] = field(default_factory=dict)

    def write(self, path: str, file: File | None) -> None:
        """None removes a file, or a whole folder."""
        self.writes.pop(path, None)
        self.writes[path] = file

    def save(self, path: str, record: Record) -> None:
        self.write(path, as_file(record))

    def put(self, version: Version, notes: Iterable[str] = ()) -> None:
        """The skill keeps its memory."""
        for path, file in {**dict.fromkeys(paths_of(version.name)), **stored_files(version)}.items():
            self.write(path, file)
        self.add_notes(version.name, notes)

    def put_pending(self, version: Version, reason: str) -> None:
        self.drop_pending(version)
        for path, file in stored_files(version.with_entry(gate=reason)).items():
            self.write(f"{PENDING}/{version.key}/{path}", file)

    def drop_pending(self, version: Version) -> None:
        self.write(f"{PENDING}/{version.key}", None)

    def archive(self, name: str, reason: str | None) -> None:
        """None restores it."""
        if reason is not None:
            self.add_notes(name, [])  # those in its folder, which is about to go
        marker = None if reason is None else File(f"{reason}\n".encode(errors="replace"))
        self.write(f"{ARCHIVED}/{name}/{self.view.member}", marker)

    def add_notes(self, name: str | None, notes: Iterable[str]) -> None:
        """To a skill's memory or, with no name, to the bank's lessons."""
        path = memory_of(name) if name else LESSONS
        self._write_notes(path, [*self._notes(path), *notes])

    def merge_notes(self, path: str, base: View, theirs: View) -> None:
        """Another copy's notes, and after them those that were added here."""
        known = memory.read(base.file(path))
        added = [note for note in self._notes(path) if note not in known]
        self._write_notes(path, [*memory.read(theirs.file(path)), *added])

    def _notes(self, path: str) -> list[str]:
        """As they are in the folder, where a person or an agent may have added to them."""
        shown = self.view.git.folder / path
        is_file = shown.is_file() and not shown.is_symlink()
        file = self.writes.get(path) or (File(shown.read_bytes()) if is_file else self.view.file(path))
        return memory.read(file)

    def _write_notes(self, path: str, notes: Iterable[str]) -> None:
        if (file := memory.written(notes)).data:
            self.write(path, file)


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
            raise InputError("No bank is named. Pass --bank DIR, or set COEVO_BANK or `bank` in coevo.toml.")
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
            advice = "Name a new folder, and bring skills into it with `coevo bank add`."
            raise InputError(f"{self.path} is neither a bank nor empty. {advice}")
        elif not create:
            advice = "Start one with `coevo bank add`, or `coevo bank sync URL`."
            raise InputError(f"{self.path} is not a bank. {advice}")
