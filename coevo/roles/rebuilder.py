"""The rebuilder turns a log into a small task that can be run again. It is shown no skill."""

from collections.abc import Callable

from coevo.agent.done_block import fields, is_yes, refuse_for
from coevo.agent.loop import Agent
from coevo.agent.workspace import author_workspace
from coevo.files import Tree
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.templates import render
from coevo.sandbox.sandboxes import Sandboxes

FOLDER = "/case"


def rebuild(
    sandboxes: Sandboxes, client: Client, max_turns: int, log: str, objection: Callable[[Tree], str | None]
) -> Tree | None:
    """The task's files, which are none if it holds that there can be no task. None if it gave up."""

    def accept(done: str) -> Tree:
        if not is_yes(fields(done, ("rebuilt", "reason")), "rebuilt"):
            return {}
        refuse_for(objection(files := workspace.files()))
        return files

    system = render(
        "rebuilder/system.md", sandboxes=sandboxes, max_turns=max_turns, folder=FOLDER, search=None
    )
    agent = Agent(client, Cursor(role="tester"), system, render("rebuilder/log.md", log=log), max_turns)
    with author_workspace(sandboxes, FOLDER, {}, {}) as workspace:
        return agent.work(workspace, "Rebuild it.", accept)
