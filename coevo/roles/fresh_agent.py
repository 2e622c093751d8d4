"""A fresh agent does the task with the skill and nothing else, as a user's agent would."""

from collections.abc import Sequence
from typing import Protocol

from coevo.agent.actions import Run, fields
from coevo.agent.desk import Desk
from coevo.agent.loop import Agent
from coevo.models.reply import Place
from coevo.roles.stage import Stage
from coevo.roles.templates import render
from coevo.sandbox.base import Sandbox


class Listed(Protocol):
    """What an agent is told of a skill before it opens it: its body only if it is `preloaded`."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def place(self) -> str: ...

    @property
    def body(self) -> str: ...

    @property
    def preloaded(self) -> bool: ...


def attempt(stage: Stage, place: Place, sandbox: Sandbox, skill_dir: str, skill_md: str) -> tuple[str, Place]:
    """Work in `sandbox`, where the skill is installed. Gives an account of what the agent did."""
    workdir = stage.workshop.workdir
    agent = stage.fresh_agent(place.next_conversation(), sandbox)
    prompt = render("fresh_agent/start.md", skill_dir=skill_dir, skill_md=skill_md)
    said = agent.work(Desk(sandbox, workdir), prompt, lambda done: fields(done, ("summary",)))
    steps = [(step.command if isinstance(step, Run) else "", seen.text) for step, seen in agent.log]
    return render("fresh_agent/account.md", steps=steps, said=said), agent.place


def work_unbidden(
    stage: Stage, sandbox: Sandbox, skill: Listed | None, memory: Sequence[str]
) -> tuple[Agent, bool]:
    """The agent is told only that the skill or the memory is there. Also gives whether it handed in."""
    agent = stage.fresh_agent(Place(role="fresh_agent"), sandbox)
    prompt = render("fresh_agent/offer.md", skill=skill, memory=memory)
    return agent, agent.work(Desk(sandbox, stage.workshop.workdir), prompt, str) is not None
