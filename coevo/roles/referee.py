"""The referee rules on contested tests, from the task and the sources. It never sees the skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from coevo.agent.actions import RefusedError
from coevo.agent.done_block import fields
from coevo.agent.workspace import author_workspace
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.disputes import named
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render
from coevo.roles.tester import Outputs
from coevo_verifiers.box import SUITE
from coevo_verifiers.suite import TestResult


@dataclass(frozen=True)
class Ruling:
    kind: Literal["upheld", "overturned", "undecided"]
    reason: str
    overturned: tuple[str, ...] = ()


def rule(
    setup: RoleSetup,
    cursor: Cursor,
    suite: Tree,
    outputs: Outputs,
    contested: Sequence[TestResult],
    argument: str,
) -> Ruling:
    def accept(done: str) -> Ruling:
        said = fields(done, ("ruling", "tests", "reason"))
        ruling, reason = said.get("ruling", "").lower().rstrip("."), said.get("reason")
        if not reason or ruling not in ("right", "wrong", "undecided"):
            raise RefusedError(
                "The `done` block needs `ruling: right`, `wrong` or `undecided`, and `reason:`."
            )
        if ruling == "wrong":
            return Ruling(
                "overturned", reason, named(said.get("tests", ""), [test.name for test in contested])
            )
        return Ruling("upheld" if ruling == "right" else "undecided", reason)

    prompt = render("referee/rule.md", contested=contested, argument=argument, folder=SUITE)
    with author_workspace(setup.sandboxes, SUITE, suite, setup.background, for_tests=True) as workspace:
        outputs(workspace.sandbox)
        ruling = setup.agent(cursor, SUITE, setup.search_tool(cursor.role)).work(workspace, prompt, accept)
    return ruling or Ruling("undecided", "The referee gave no ruling.")
