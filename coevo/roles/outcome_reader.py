"""The outcome reader says whether a logged session went well. It has no sandbox."""

from dataclasses import dataclass
from typing import Literal

from coevo.agent.actions import RefusedError
from coevo.agent.done_block import fields, keyword
from coevo.agent.loop import Agent
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.templates import render


@dataclass(frozen=True)
class Reading:
    outcome: Literal["success", "failure", "unknown"]
    reason: str


def read_outcome(client: Client, conversation: int, log: str) -> Reading | None:
    """None if the model gives no usable reply."""
    system, briefing = render("outcome_reader/system.md"), render("outcome_reader/log.md", log=log)
    agent = Agent(client, Cursor(role="outcome_reader", conversation=conversation), system, briefing)
    return agent.work(None, "Did the user get what they asked for?", _accept)


def _accept(done: str) -> Reading:
    said = fields(done, ("outcome", "reason"))
    match keyword(said, "outcome"):
        case "success" | "failure" | "unknown" as outcome:
            return Reading(outcome, said.get("reason", ""))
    raise RefusedError("`outcome` is one of success, failure, unknown.")
