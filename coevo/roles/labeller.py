"""The labeller says why a rollout ended so; the outcome reader, whether a logged session went well."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from coevo.agent.blocks import RefusedError, fields, keyword
from coevo.agent.loop import AgentLoop
from coevo.agent.trajectory import Trajectory
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.templates import render
from coevo.store import Record

SUCCESS = "success"
MODES = {
    SUCCESS: {"guided": "the aid led the agent to the result", "unaided": "the agent got there by itself"},
    "execution or verification failure": {
        "environment": "a tool, package or permission was missing or broken",
        "format": "the output's name, cursor or layout was wrong",
        "service": "a background process was not up, or did not stay up",
        "quoting": "code or data was mangled on its way through the shell",
        "logic": "a rule or a computation was wrong",
        "unchecked": "the agent handed in work that it had never run or looked at",
    },
    "misapplied, ignored or out of budget": {
        "misapplied": "the agent followed the aid where it did not fit, or followed it wrongly",
        "ignored": "the agent passed over guidance that would have served",
        "out-of-budget": "its replies ran out",
        "gave-up": "it stopped, or refused",
    },
}
EFFECTS = {
    "procedure": "it gave steps, their order, or a script",
    "knowledge": "it gave a fact that the agent lacked",
    "warning": "it kept the agent from a mistake",
    "none": "it changed nothing",
    "harm": "it led the agent astray",
}
_NEED_AN_AID = ("guided", "misapplied", "ignored")
_SHOWN_CHARACTERS = 100_000
_SHORTEST_QUOTE = 8


class Label(Record):
    """A model's reading of a rollout. Only the quote has been checked: it is in that step."""

    category: str
    mode: str
    effect: str
    step: int
    quote: str
    reason: str
    model: str


def label(
    client: Client, trajectory: Trajectory, passed: bool, aided: bool, skill: str | None
) -> Label | None:
    """Only labels that fit the verdict and the arm are offered. None if the model gives no usable one."""
    offered = {category: modes for category, modes in MODES.items() if (category == SUCCESS) == passed}
    modes = {mode: (category, text) for category in offered for mode, text in offered[category].items()}
    modes = {mode: entry for mode, entry in modes.items() if aided or mode not in _NEED_AN_AID}
    effects = {name: text for name, text in EFFECTS.items() if aided or name == "none"}
    steps = [step for step in trajectory.steps if step.source != "system"]
    own = {str(step.step_id): _squeezed(step.text) for step in steps if step.source == "agent"}

    def accept(done: str) -> Label:
        said = fields(done, ("mode", "effect", "step", "quote", "reason"))
        mode, effect, step = (keyword(said, name) for name in ("mode", "effect", "step"))
        if mode not in modes or effect not in effects:
            raise RefusedError(f"`mode` is one of {', '.join(modes)}; `effect`, of {', '.join(effects)}.")
        quote = _squeezed(said.get("quote", "")).strip("\"'`")
        if len(quote) < _SHORTEST_QUOTE or quote not in own.get(step, ""):
            raise RefusedError(
                "`step` is the number of a step of the agent, and `quote` a few exact words of it."
            )
        return Label(
            category=modes[mode][0],
            mode=mode,
            effect=effect,
            step=int(step),
            quote=quote,
            reason=said.get("reason", ""),
            model=client.journal.exchanges()[-1].reply.model,
        )

    system = partial(render, "labeller/system.md", modes=modes, effects=effects)
    rollout = render("labeller/rollout.md", steps=steps, share=_SHOWN_CHARACTERS // len(steps), skill=skill)
    agent = AgentLoop(client, Cursor(role="labeller"), system, rollout)
    return agent.work(None, f"The tests {'passed' if passed else 'failed'} this work. Label it.", accept)


def _squeezed(text: str) -> str:
    return " ".join(text.split())


@dataclass(frozen=True)
class Reading:
    outcome: Literal["success", "failure", "unknown"]
    reason: str


def read_outcome(client: Client, conversation: int, log: str) -> Reading | None:
    """None if the model gives no usable reply."""
    system, briefing = partial(render, "outcome_reader/system.md"), render("outcome_reader/log.md", log=log)
    agent = AgentLoop(client, Cursor(role="outcome_reader", conversation=conversation), system, briefing)
    return agent.work(None, "Did the user get what they asked for?", _reading)


def _reading(done: str) -> Reading:
    said = fields(done, ("outcome", "reason"))
    match keyword(said, "outcome"):
        case "success" | "failure" | "unknown" as outcome:
            return Reading(outcome, said.get("reason", ""))
    raise RefusedError("`outcome` is one of success, failure, unknown.")
