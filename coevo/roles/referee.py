"""The referee rules on contested tests, from the task and the sources. It never sees the skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from coevo.agent.actions import RefusedError, fields
from coevo.agent.desk import authors_desk
from coevo.files import Tree
from coevo.models.reply import Place
from coevo.roles.disputes import named
from coevo.roles.stage import Stage
from coevo.roles.templates import render
from coevo.roles.tester import Outputs
from coevo_verifiers.box import SUITE
from coevo_verifiers.suite import CaseResult


@dataclass(frozen=True)
class Ruling:
    kind: Literal["upheld", "overturned", "undecided"]
    reason: str
    overturned: tuple[str, ...] = ()


def rule(
    stage: Stage, place: Place, suite: Tree, outputs: Outputs, contested: Sequence[CaseResult], argument: str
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
    with authors_desk(stage.workshop, SUITE, suite, stage.background, for_tests=True) as desk:
        outputs(desk.sandbox)
        ruling = stage.agent(place, SUITE, stage.study(place.role)).work(desk, prompt, accept)
    return ruling or Ruling("undecided", "The referee gave no ruling.")
