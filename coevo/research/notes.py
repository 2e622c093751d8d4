"""A run's research notes, and which role may read which."""

from dataclasses import dataclass
from pathlib import Path

from coevo.roles.search_tool import Notes
from coevo.settings import AnyRole
from coevo.store import load_if_present, save, write_atomically

KNOW_HOW = 1
ANCHORS = 2
"""Notes with higher numbers answer knowledge gaps, and go to both sides."""

_OWN_STREAM: dict[AnyRole, int] = {"generator": KNOW_HOW, "tester": ANCHORS, "referee": ANCHORS}


@dataclass(frozen=True)
class ResearchNotes:
    folder: Path

    def add(self, number: int, notes: Notes) -> None:
        write_atomically(self.folder / f"{number}.md", f"{notes}\n")
        save(self.folder / f"{number}.json", notes)

    def get(self, number: int) -> Notes | None:
        return load_if_present(self.folder / f"{number}.json", Notes)

    def notes_for(self, role: AnyRole) -> list[Notes]:
        if role not in _OWN_STREAM:
            return []
        numbers = sorted(int(file.stem) for file in self.folder.glob("[0-9]*.json"))
        return [notes for n in numbers if (n == _OWN_STREAM[role] or n > ANCHORS) and (notes := self.get(n))]
