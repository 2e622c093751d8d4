"""The referee rules on contested tests, from the task and the sources. It never sees the skill."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from coevo.agent.blocks import RefusedError, fields
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.setup import Outputs, RoleSetup, Submission, run_role
from coevo.roles.templates import render
from coevo.store import Record
from coevo_verifiers.suite import SUITE, TestResult

Party = Literal["generator", "tester", "rivals"]
MAX_ARGUMENT = 2000
Kind = Literal["upheld", "overturned", "undecided"]
_KINDS: dict[str, Kind] = {"right": "upheld", "wrong": "overturned", "undecided": "undecided"}


class Dispute(Record):
    """A claim that failed tests are wrong."""

    brought_by: Party
    tests: tuple[str, ...]
    argument: str


def dispute(by: Party, names: str, argument: str, contestable: Sequence[str]) -> Dispute:
    if not contestable:
        raise RefusedError("No test can be contested now.")
    if not argument:
        raise RefusedError("Say why the tests are wrong.")
    return Dispute(brought_by=by, tests=named(names, contestable), argument=argument[:MAX_ARGUMENT])


def named(text: str, tests: Sequence[str]) -> tuple[str, ...]:
    """Those that the text names, with or without their file. A function stands for all its cases."""

    def is_named(test: str) -> bool:
        function, bracket, case = test.partition("[")
        ending = rf"({re.escape(bracket + case)}|(?![\w\[]|\.py))"
        return bool(re.search(rf"(?<!\w){re.escape(function.rpartition('::')[2])}{ending}(?!\w)", text))

    if found := tuple(filter(is_named, tests)):
        return found
    raise RefusedError(f"Name one or more of these tests: {', '.join(tests)}")


@dataclass(frozen=True)
class Ruling:
    kind: Kind
    reason: str
    overturned: tuple[str, ...] = ()


def rule(
    setup: RoleSetup, cursor: Cursor, suite: Tree, outputs: Outputs, tests: Sequence[TestResult], claim: str
) -> Ruling:
    def accept(work: Submission) -> Ruling:
        said = fields(work.done, ("ruling", "tests", "reason"))
        ruling, reason = said.get("ruling", "").lower().rstrip("."), said.get("reason")
        if not reason or ruling not in _KINDS:
            raise RefusedError("`done` needs `ruling: right`, `wrong` or `undecided`, and `reason:`.")
        wrong = named(said.get("tests", ""), [test.name for test in tests]) if ruling == "wrong" else ()
        return Ruling(_KINDS[ruling], reason, wrong)

    prompt = render("referee/rule.md", contested=tests, argument=claim, folder=SUITE)
    ruling, _ = run_role(setup, cursor, suite, prompt, accept, outputs)
    return ruling or Ruling("undecided", "The referee gave no ruling.")
