"""A candidate as a sandbox holds it."""

from dataclasses import dataclass
from pathlib import Path

from coevo.sandbox.base import MOUNTS
from coevo.skill import skill_dir
from coevo.skill.candidate import Candidate


@dataclass(frozen=True)
class Installed:
    candidate: Candidate
    folder: Path
    parent: str = f"{MOUNTS}/skills"
    """Not where the generator wrote the skill, so that a skill that depends on its place fails."""
    for_old_replies: bool = False
    """Replies in format 1 are played to it, whose commands may rely on $SKILL_DIR."""

    @property
    def path(self) -> str:
        return f"{self.parent}/{self.candidate.card.name}"

    @property
    def environment(self) -> dict[str, str]:
        return skill_dir.environment(self.candidate.files(), self.path, self.for_old_replies)

    @property
    def command_line(self) -> str:
        assert self.candidate.card.command is not None
        return self.candidate.card.command.line(self.path)
