"""One piece of a role's work: it gets a sandbox with a folder to work in, and hands that folder in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from coevo.agent.loop import Agent
from coevo.agent.workspace import AuthorWorkspace, author_workspace
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render
from coevo.sandbox.base import Sandbox
from coevo_verifiers.suite import SUITE

T = TypeVar("T")
Outputs = Callable[[Sandbox], None]
"""Puts a candidate's outputs into a sandbox."""

SKILL = "/skill"
CASE = "/case"
_FOLDERS = {"generator": SKILL, "editor": SKILL, "tester": SUITE, "referee": SUITE, "rebuilder": CASE}


@dataclass(frozen=True)
class Submission:
    done: str
    workspace: AuthorWorkspace
    reply_format: int


def run_role(
    setup: RoleSetup,
    cursor: Cursor,
    files: Tree,
    prompt: str,
    accept: Callable[[Submission], T],
    outputs: Outputs | None = None,
    briefing: str | None = None,
) -> tuple[T | None, Cursor]:
    """Its folder starts with `files`. A `briefing` takes the task's place. Roles on a suite may search."""
    folder = _FOLDERS[cursor.role]
    if briefing is None:
        agent = setup.agent(cursor, folder, setup.search_tool(cursor.role) if folder == SUITE else None)
    else:
        values = {"sandboxes": setup.sandboxes, "max_turns": setup.max_turns, "folder": folder}
        system = render(f"{cursor.role}/system.md", search=None, **values)
        agent = Agent(setup.client, cursor, system, briefing, setup.max_turns)
    with author_workspace(setup.sandboxes, folder, files, setup.background, folder == SUITE) as workspace:
        if outputs:
            outputs(workspace.sandbox)
        work = agent.work(workspace, prompt, lambda done: accept(Submission(done, workspace, agent.format)))
    return work, agent.cursor
