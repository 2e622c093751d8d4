"""What can be done to a bank in one commit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from coevo.bank.records import ARCHIVED, CANDIDATES, LESSONS
from coevo.bank.version import Version
from coevo.bank.view import View, laid_out, memory_of, places
from coevo.files import File
from coevo.skill import memory
from coevo.store import as_file


@dataclass
class Change:
    """The writes of one commit. `view` is the bank before them, and cannot change meanwhile."""

    view: View
    message: str
    writes: dict[str, File | None] = field(default_factory=dict)

    @property
    def is_needed(self) -> bool:
        found = self.view.files(*self.writes)
        return found != {path: file for path, file in self.writes.items() if file}

    def write(self, path: str, file: File | None) -> None:
        """None removes a file, or a whole folder."""
        self.writes.pop(path, None)
        self.writes[path] = file

    def save(self, path: str, record: BaseModel) -> None:
        self.write(path, as_file(record))

    def put(self, version: Version, notes: Iterable[str] = ()) -> None:
        """The skill keeps its memory."""
        for place in places(version.name):
            self.write(place, None)
        for path, file in laid_out(version).items():
            self.write(path, file)
        self.note(version.name, notes)

    def set_aside(self, version: Version) -> str:
        """Keep it as a candidate. Gives its id."""
        key = version.key
        self.write(f"{CANDIDATES}/{key}", None)
        for path, file in laid_out(version).items():
            self.write(f"{CANDIDATES}/{key}/{path}", file)
        return key

    def archive(self, name: str, reason: str | None) -> None:
        """None restores it."""
        if reason is not None:
            self.note(name, [])  # those in its folder, which is about to go
        marker = None if reason is None else File(f"{reason}\n".encode(errors="replace"))
        self.write(f"{ARCHIVED}/{name}/{self.view.member}", marker)

    def note(self, name: str, notes: Iterable[str]) -> None:
        self._list(memory_of(name), [*self._notes(memory_of(name)), *notes])

    def teach(self, lessons: Iterable[str]) -> None:
        self._list(LESSONS, [*self._notes(LESSONS), *lessons])

    def join(self, path: str, base: View, theirs: View) -> None:
        """Another copy's list of notes, and after it those that were added here."""
        known = memory.read(base.file(path))
        self._list(path, [*memory.read(theirs.file(path)), *(n for n in self._notes(path) if n not in known)])

    def _notes(self, path: str) -> list[str]:
        """As they are in the folder, where a person or an agent may have added to them."""
        shown = self.view.git.folder / path
        file = self.writes.get(path) or (
            File(shown.read_bytes()) if shown.is_file() and not shown.is_symlink() else self.view.file(path)
        )
        return memory.read(file)

    def _list(self, path: str, notes: Iterable[str]) -> None:
        if kept := memory.with_notes([], notes):
            self.write(path, memory.written(kept))
