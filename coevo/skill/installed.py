"""A candidate as a sandbox holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coevo.sandbox.base import MOUNTS
from coevo.skill import skill_dir
from coevo.skill.candidate import Candidate
from coevo.store import replace_folder


@dataclass(frozen=True)
class Installed:
    candidate: Candidate
    folder: Path
    parent: str = f"{MOUNTS}/skills"
    """Not where the generator wrote the skill, so that a skill that depends on its place fails."""

    @classmethod
    def write(cls, candidate: Candidate, folder: Path) -> Self:
        replace_folder(folder, candidate.files())
        return cls(candidate, folder)

    @property
    def path(self) -> str:
        return f"{self.parent}/{self.candidate.card.name}"

    def environment(self, for_old_replies: bool = False) -> dict[str, str]:
        """A skill that does not read the variable gets nothing, as from a real agent."""
        return {"SKILL_DIR": self.path} if for_old_replies or skill_dir.users(self.candidate.files()) else {}

    @property
    def command_line(self) -> str:
        assert self.candidate.card.command is not None
        return self.candidate.card.command.line(self.path)
