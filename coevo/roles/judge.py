"""The judge rules on one expectation at a time, with a quote that is verified. It never sees the skill."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from coevo.agent.blocks import RefusedError, fields, keyword
from coevo.agent.loop import MAX_REFUSALS, AgentLoop
from coevo.agent.workspace import Workspace
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.templates import render
from coevo.sandbox.sandboxes import Sandboxes

_TURNS_IN_A_SANDBOX = 8
_LONGEST = 1000


@dataclass(frozen=True)
class Ruling:
    passed: bool
    reason: str
    quote: str


@dataclass(frozen=True)
class Material:
    shown: str
    quotable: str
    """The outputs and the commands, and neither the request nor the inputs."""
    is_all_text: bool
    """If not, as with a picture, there may be nothing to quote."""


def rule(
    client: Client,
    conversation: int,
    material: Material,
    question: str,
    sandboxes: Sandboxes,
    workspace: Workspace | None,
) -> Ruling | None:
    """None if it gave no usable ruling. The material comes first, so that a provider can cache it."""

    def accept(done: str) -> Ruling:
        said = _entries(done)
        ruling, reason, quote = keyword(said, "ruling"), said.get("reason"), said.get("quote", "")
        if not reason or ruling not in ("pass", "fail"):
            raise RefusedError("`done` needs `reason:`, `quote:`, and `ruling: pass` or `ruling: fail`.")
        if keyword(said, "quote") in ("", "none") and not (ruling == "pass" and is_quoted(quote, texts())):
            if ruling == "pass" and material.is_all_text:
                raise RefusedError("A pass needs a quote from the outputs or the commands.")
            quote = ""
        elif not is_quoted(quote, texts()):
            raise RefusedError("That quote is not in the outputs or the commands. Copy a few words exactly.")
        return Ruling(ruling == "pass", " ".join(reason.split())[:_LONGEST], quote[:_LONGEST])

    def texts() -> list[str]:
        return [material.quotable, *(seen.text for _, seen in agent.log)]

    turns = _TURNS_IN_A_SANDBOX if workspace else MAX_REFUSALS
    values = {"sandboxes": sandboxes, "folder": sandboxes.workdir, "max_turns": turns, "search": None}
    system = partial(render, "judge/system.md", sandbox=bool(workspace), sees=client.sees("judge"), **values)
    agent = AgentLoop(client, Cursor(role="judge", conversation=conversation), system, material.shown, turns)
    return agent.work(workspace, question, accept)


def _entries(done: str) -> dict[str, str]:
    """A quoted line may look like an entry, so two rulings that differ are none."""
    rulings = re.findall(r"^ruling *: *\W*(\w+)", done, re.MULTILINE | re.IGNORECASE)
    if len({ruling.lower() for ruling in rulings}) > 1:
        raise RefusedError("`done` holds two rulings. Keep the quote to one line.")
    return fields(done, ("reason", "quote", "ruling"))


def is_quoted(quote: str, texts: Iterable[str]) -> bool:
    """Each of its passages is in one of the texts, whatever the case, the punctuation and the markup."""
    sources = [(text, _words(text)) for text in texts]
    passages = [part.strip() for part in re.split(r"\.\.\.|…", quote) if part.strip(" \n\"'`[]")]
    return bool(passages) and all(
        any(
            words in theirs if (words := _words(part)) else part.strip("\"'`") in text
            for text, theirs in sources
        )
        for part in passages
    )


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
