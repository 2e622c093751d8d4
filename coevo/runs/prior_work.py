"""What a run is handed from earlier work. It is stored with the run, which then needs no bank to go on."""

from dataclasses import dataclass, field
from typing import Self

from coevo.files import File, read_tree, subtree
from coevo.runs.folder import RunFolder
from coevo.runs.regressions import Regressions, as_tree, regressions_in
from coevo.store import replace_folder

_BRIEFING = "briefing.md"
_REGRESSIONS = "cases/"


@dataclass(frozen=True)
class PriorWork:
    briefing: str = ""
    """For the generator alone: lessons, memory and earlier attempts."""
    regressions: Regressions = field(default_factory=dict)
    """Every candidate must go on passing these."""

    def store(self, run: RunFolder) -> None:
        if self.briefing or self.regressions:
            files = {_REGRESSIONS + name: file for name, file in as_tree(self.regressions).items()}
            replace_folder(run.inherited, {_BRIEFING: File(self.briefing.encode(errors="replace")), **files})

    @classmethod
    def of(cls, run: RunFolder) -> Self:
        if not run.inherited.exists():
            return cls()
        files = read_tree(run.inherited)
        return cls(files[_BRIEFING].text, regressions_in(subtree(files, _REGRESSIONS)))
