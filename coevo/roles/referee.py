"""The referee rules on contested tests, from the task and the sources. It never sees the skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from coevo.agent.actions import RefusedError
from coevo.agent.done_block import fields
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.disputes import named
from coevo.roles.setup import RoleSetup
from coevo.roles.submission import Outputs, Submission, run_role
from coevo.roles.templates import render
from coevo_verifiers.suite import SUITE, TestResult

Kind = Literal["upheld", "overturned", "undecided"]
_KINDS: dict[str, Kind] = {"right": "upheld", "wrong": "overturned", "undecided": "undecided"}


@dataclass(frozen=True)
class Ruling:
    kind: Kind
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
    def accept(work: Submission) -> Ruling:
        said = fields(work.done, ("ruling", "tests", "reason"))
        ruling, reason = said.get("ruling", "").lower().rstrip("."), said.get("reason")
        if not reason or ruling not in _KINDS:
            raise RefusedError(
                "The `done` block needs `ruling: right`, `wrong` or `undecided`, and `reason:`."
            )
        tests = named(said.get("tests", ""), [test.name for test in contested]) if ruling == "wrong" else ()
        return Ruling(_KINDS[ruling], reason, tests)

    prompt = render("referee/rule.md", contested=contested, argument=argument, folder=SUITE)
    ruling, _ = run_role(setup, cursor, suite, prompt, accept, outputs)
    return ruling or Ruling("undecided", "The referee gave no ruling.")
