"""A fresh agent does the task with the skill and nothing else, as a user's agent would."""

from collections.abc import Sequence
from typing import Protocol

from coevo.agent.actions import Run
from coevo.agent.done_block import fields
from coevo.agent.loop import Agent
from coevo.agent.workspace import Workspace
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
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


def attempt(
    setup: RoleSetup, cursor: Cursor, sandbox: Sandbox, skill_dir: str, skill_md: str
) -> tuple[str, Cursor]:
    """Work in `sandbox`, where the skill is installed. Gives an account of what the agent did."""
    workdir = setup.sandboxes.workdir
    agent = setup.fresh_agent(cursor.next_conversation(), sandbox)
    prompt = render("fresh_agent/start.md", skill_dir=skill_dir, skill_md=skill_md)
    said = agent.work(Workspace(sandbox, workdir), prompt, lambda done: fields(done, ("summary",)))
    steps = [(step.command if isinstance(step, Run) else "", seen.text) for step, seen in agent.log]
    return render("fresh_agent/account.md", steps=steps, said=said), agent.cursor


def work_unbidden(
    setup: RoleSetup, sandbox: Sandbox, skill: Listed | None, memory: Sequence[str]
) -> tuple[Agent, bool]:
    """The agent is told only that the skill or the memory is there. Also gives whether it handed in."""
    agent = setup.fresh_agent(Cursor(role="fresh_agent"), sandbox)
    prompt = render("fresh_agent/offer.md", skill=skill, memory=memory)
    return agent, agent.work(Workspace(sandbox, setup.sandboxes.workdir), prompt, str) is not None
