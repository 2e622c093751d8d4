"""What can be done to a bank in one commit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from coevo.bank.records import ARCHIVED, LESSONS, PENDING
from coevo.bank.version import Version
from coevo.bank.view import View, memory_of, paths_of, stored_files
from coevo.files import File
from coevo.skill import memory
from coevo.store import Record, as_file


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
        file = self.writes.get(path) or (
            File(shown.read_bytes()) if shown.is_file() and not shown.is_symlink() else self.view.file(path)
        )
        return memory.read(file)

    def _write_notes(self, path: str, notes: Iterable[str]) -> None:
        if (file := memory.written(notes)).data:
            self.write(path, file)
