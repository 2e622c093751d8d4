"""What a fresh agent is told. It does the task with the skill and nothing else, as a user's agent would."""

from collections.abc import Sequence

from coevo.agent.actions import Run, Step
from coevo.agent.done_block import fields
from coevo.agent.workspace import Observation
from coevo.roles.templates import render
from coevo.skill.candidate import SKILL_FILE, document_in
from coevo.skill.installed import Installed


def follow(skill: Installed) -> str:
    """It is handed the skill, and told to follow it."""
    return render(
        "fresh_agent/start.md", skill_dir=skill.path, skill_md=skill.candidate.files()[SKILL_FILE].text
    )


def offer(skill: Installed | None, preloaded: bool = False, memory: Sequence[str] = ()) -> str:
    """It is told only that the skill or the memory is there, and gets the body only if `preloaded`."""
    body = document_in(skill.candidate.files()).body if skill and preloaded else None
    return render("fresh_agent/offer.md", skill=skill, body=body, memory=memory)


def account(steps: Sequence[tuple[Step, Observation]], done: str | None) -> str:
    """What it did, for the generator."""
    shown = [(step.command if isinstance(step, Run) else "", seen.text) for step, seen in steps]
    return render(
        "fresh_agent/account.md", steps=shown, said=None if done is None else fields(done, ("summary",))
    )
