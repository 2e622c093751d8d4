"""One piece of a role's work: it gets a sandbox with a folder to work in, and hands that folder in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from coevo.agent.workspace import AuthorWorkspace, author_workspace
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.sandbox.base import Sandbox
from coevo_verifiers.suite import SUITE

T = TypeVar("T")
Outputs = Callable[[Sandbox], None]
"""Puts a candidate's outputs into a sandbox."""

SKILL = "/skill"


@dataclass(frozen=True)
class Submission:
    done: str
    workspace: AuthorWorkspace
    reply_format: int


def run_role(
    setup: RoleSetup,
    cursor: Cursor,
    files: Tree,
    outputs: Outputs | None,
    prompt: str,
    accept: Callable[[Submission], T],
) -> tuple[T | None, Cursor]:
    """The generator works on a skill's `files`. The others work on a suite's, and may search."""
    on_suite = cursor.role != "generator"
    folder = SUITE if on_suite else SKILL
    agent = setup.agent(cursor, folder, setup.search_tool(cursor.role) if on_suite else None)
    with author_workspace(setup.sandboxes, folder, files, setup.background, on_suite) as workspace:
        if outputs:
            outputs(workspace.sandbox)
        work = agent.work(workspace, prompt, lambda done: accept(Submission(done, workspace, agent.format)))
    return work, agent.cursor
