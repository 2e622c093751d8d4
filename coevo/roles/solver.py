"""The solver does a job for a user. It sees names and descriptions first, and a skill only once it asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevo.agent.actions import RefusedError
from coevo.agent.done_block import fields
from coevo.agent.loop import Agent
from coevo.roles.templates import render
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.installed import Installed


@dataclass(frozen=True)
class Account:
    summary: str = ""
    problem: str = ""
    """What kept the skill from doing the job."""
    note: str = ""
    """For the skill's memory."""


def choose(agent: Agent, descriptions: Mapping[str, str]) -> str | None:
    """The name of the skill that it wants. None if none fits."""

    def accept(done: str) -> str:
        name = fields(done, ("skill", "summary")).get("skill", "").strip("`. ").lower()
        if name not in (*descriptions, "none"):
            raise RefusedError(
                f"The `done` block needs `skill:` and one of: {', '.join(descriptions)}, none."
            )
        return name

    name = agent.work(None, render("solver/choose.md", descriptions=descriptions), accept)
    return name if name in descriptions else None


def use(skill: Installed, memory: Sequence[str]) -> str:
    skill_md = skill.candidate.files()[SKILL_FILE].text
    return render("solver/use.md", skill_dir=skill.path, skill_md=skill_md, memory=memory)


def account(done: str | None) -> Account:
    if done is None:
        return Account(problem="The agent gave up.")
    said = fields(done, ("summary", "problem", "note"))
    return Account(**{name: text for name, text in said.items() if text.lower().strip(". ") != "none"})
