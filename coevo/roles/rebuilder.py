"""The rebuilder turns a log into a small task that can be run again. It is shown no skill."""

from collections.abc import Callable

from coevo.agent.done_block import fields, is_yes, refuse_for
from coevo.agent.loop import Agent
from coevo.agent.workspace import author_workspace
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render

FOLDER = "/case"


def rebuild(setup: RoleSetup, log: str, objection: Callable[[Tree], str | None]) -> Tree | None:
    """The task's files, which are none if it holds that there can be no task. None if it gave up."""

    def accept(done: str) -> Tree:
        if not is_yes(fields(done, ("rebuilt", "reason")), "rebuilt"):
            return {}
        refuse_for(objection(files := workspace.files()))
        return files

    sandboxes, client, max_turns = setup.sandboxes, setup.client, setup.max_turns
    system = render(
        "rebuilder/system.md", sandboxes=sandboxes, max_turns=max_turns, folder=FOLDER, search=None
    )
    agent = Agent(client, Cursor(role="rebuilder"), system, render("rebuilder/log.md", log=log), max_turns)
    with author_workspace(sandboxes, FOLDER, {}, {}) as workspace:
        return agent.work(workspace, "Rebuild it.", accept)
