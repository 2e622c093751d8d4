"""The rebuilder turns a log into a small task that can be run again. It is shown no skill."""

from collections.abc import Callable

from coevo.agent.blocks import fields, is_yes, refuse_for
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup, Submission, run_role
from coevo.roles.templates import render


def rebuild(setup: RoleSetup, log: str, objection: Callable[[Tree], str | None]) -> Tree | None:
    """The task's files, which are none if it holds that there can be no task. None if it gave up."""

    def accept(work: Submission) -> Tree:
        if not is_yes(fields(work.done, ("rebuilt", "reason")), "rebuilt"):
            return {}
        refuse_for(objection(files := work.workspace.files()))
        return files

    briefing = render("rebuilder/log.md", log=log)
    return run_role(setup, Cursor(role="rebuilder"), {}, "Rebuild it.", accept, briefing=briefing)[0]
