"""A fresh agent does a task or a user's job with a skill and nothing else, as a user's agent would."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevo.agent.actions import Run, Step
from coevo.agent.blocks import RefusedError, fields
from coevo.agent.loop import AgentLoop
from coevo.agent.workspace import Observation
from coevo.roles.templates import render
from coevo.skill.candidate import SKILL_FILE, Installed, document_in


def follow(skill: Installed) -> str:
    """It is handed the skill, and told to follow it."""
    skill_md = skill.candidate.files()[SKILL_FILE].text
    return render("fresh_agent/start.md", skill_dir=skill.path, skill_md=skill_md)


def offer(skill: Installed | None, preloaded: bool = False, memory: Sequence[str] = ()) -> str:
    """It is told only that the skill or the memory is there, and gets the body only if `preloaded`."""
    body = document_in(skill.candidate.files()).body if skill and preloaded else None
    return render("fresh_agent/offer.md", skill=skill, body=body, memory=memory)


def apply(skill: Installed | None) -> str:
    """As for a user who calls the skill by name, and so wants no remarks on it."""
    body = document_in(skill.candidate.files()).body if skill else None
    return render("fresh_agent/case.md", skill=skill, body=body)


def reply_in(done: str) -> str:
    """All of it, since a reply may have lines that look like entries."""
    return re.sub(r"\A\s*(reply|summary) *: *([|>]-? *\n)?", "", done, flags=re.IGNORECASE).strip()


def account(steps: Sequence[tuple[Step, Observation]], done: str | None) -> str:
    """What it did, for the generator."""
    shown = [(step.command if isinstance(step, Run) else "", seen.text) for step, seen in steps]
    said = None if done is None else reply_in(done)
    return render("fresh_agent/account.md", steps=shown, said=said)


@dataclass(frozen=True)
class Account:
    """What it says of a job that it did for a user."""

    summary: str = ""
    problem: str = ""
    """What kept the skill from doing the job."""
    note: str = ""
    """For the skill's memory."""


def choose(agent: AgentLoop, descriptions: Mapping[str, str]) -> str | None:
    """The name of the skill that it wants, from the descriptions alone. None if none fits."""

    def accept(done: str) -> str:
        name = fields(done, ("skill", "summary")).get("skill", "").strip("`. ").lower()
        if name not in (*descriptions, "none"):
            raise RefusedError(f"`done` needs `skill:` and one of: {', '.join(descriptions)}, none.")
        return name

    name = agent.work(None, render("solver/choose.md", descriptions=descriptions), accept)
    return name if name in descriptions else None


def use(skill: Installed, memory: Sequence[str]) -> str:
    skill_md = skill.candidate.files()[SKILL_FILE].text
    return render("solver/use.md", skill_dir=skill.path, skill_md=skill_md, memory=memory)


def read_account(done: str | None) -> Account:
    if done is None:
        return Account(problem="The agent gave up.")
    said = fields(f"summary:\n{reply_in(done)}", ("summary", "problem", "note"))
    return Account(**{name: text for name, text in said.items() if text.lower().strip(". ") != "none"})
