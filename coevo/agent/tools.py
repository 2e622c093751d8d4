"""The actions as native tools: what a model is offered, and what its calls ask for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from pydantic import TypeAdapter, ValidationError

from coevo.agent.actions import Actions, Look, Run, Search, Step, Write, parse
from coevo.agent.blocks import RefusedError
from coevo.errors import explain
from coevo.models.reply import Call, Reply, Tool


@dataclass(frozen=True)
class Done:
    entries: str


NAMES: dict[type[Step | Done], str] = {
    Run: "bash",
    Write: "write",
    Look: "look",
    Search: "search",
    Done: "done",
}
_DESCRIPTIONS = {
    "bash": "Run a command in the sandbox, and see what it printed.",
    "write": "Write a whole file.",
    "look": "See an image, or one page of a PDF.",
    "search": "Send one query to a search engine.",
    "done": "Hand in your work. `entries` is plain text: the `name: value` lines that you were asked for.",
}
_ARGUMENTS: dict[str, TypeAdapter[Any]] = {name: TypeAdapter(kind) for kind, name in NAMES.items()}
_FORM = re.compile(r"^```done\n(.*?)^```$\n?", re.MULTILINE | re.DOTALL)


def offered(sandbox: bool, search: bool) -> list[Tool]:
    names = [*(["bash", "write", "look"] if sandbox else []), *(["search"] if search else []), "done"]
    return [{"type": "function", "function": _function(name)} for name in names]


def _function(name: str) -> dict[str, Any]:
    """Only types are given, as providers differ on the rest of JSON Schema."""
    schema = _ARGUMENTS[name].json_schema()
    types = {argument: {"type": rules["type"]} for argument, rules in schema["properties"].items()}
    parameters = {"type": "object", "properties": types, "required": schema["required"]}
    return {"name": name, "description": _DESCRIPTIONS[name], "parameters": parameters}


def with_forms_as_calls(prompt: str) -> str:
    """The prompts show each form of `done` once, as a block."""
    return _FORM.sub(
        lambda form: f"A call of `done`, whose `entries` are:\n{indent(form[1], '    ')}", prompt
    )


def actions_of(reply: Reply) -> Actions:
    """In either encoding. A model that was offered tools may answer in blocks all the same."""
    if reply.ending == "cut_off":
        raise RefusedError("Your reply was cut off, so nothing was done. Send less at a time.")
    if not reply.native:
        return parse(reply.text, reply.format)
    in_blocks = None
    with suppress(RefusedError):
        in_blocks = parse(reply.text, reply.format)
    if not reply.calls:
        if in_blocks:
            return in_blocks
        raise RefusedError(
            "Your reply called no tool, so nothing was done. To hand in your work, call `done`."
        )
    # Any other block beside a call may be a quotation, but this file would be lost.
    if in_blocks and (paths := [step.path for step in in_blocks.steps if isinstance(step, Write)]):
        raise RefusedError(
            f"Nothing was done: {paths[0]} is in a block beside your calls. Use `write` for it."
        )
    asked = [_action(call) for call in reply.calls]
    if len(done := {action.entries for action in asked if isinstance(action, Done)}) > 1:
        raise RefusedError("Nothing was done: your reply calls `done` twice. Call it once.")
    return Actions(tuple(action for action in asked if not isinstance(action, Done)), next(iter(done), None))


def is_final_answer(reply: Reply, has_called: bool) -> bool:
    """Whether it is text for the user. Once a model `has_called` a tool, its blocks are only quotations."""
    if not reply.native or reply.calls or reply.ending == "cut_off":
        return False
    with suppress(RefusedError):
        in_blocks = parse(reply.text, reply.format)
        return in_blocks.done is None and (has_called or not in_blocks.steps)
    return True


def _action(call: Call) -> Step | Done:
    if call.name not in _ARGUMENTS:
        raise RefusedError(
            f"Nothing was done: there is no tool {call.name[:80]!r}. Use those that are offered."
        )
    try:
        action: Step | Done = _ARGUMENTS[call.name].validate_json(call.arguments, extra="forbid")
    except ValidationError as error:
        takes = " and ".join(f"`{name}`" for name in _function(call.name)["parameters"]["properties"])
        raise RefusedError(
            f"Nothing was done: `{call.name}` takes {takes} in a JSON object ({explain(error)[:300]})."
        ) from error
    return action


def results_of(calls: Sequence[Call], observed: Iterable[str], notes: Sequence[str]) -> list[str]:
    """One for each call. `observed` is what came of the steps, and `notes` concern the whole reply."""
    seen = iter(observed)
    *results, last = ("" if call.name == "done" else next(seen, "") for call in calls)
    return [*(text or "[see the last result]" for text in results), "\n\n".join(filter(None, [last, *notes]))]
