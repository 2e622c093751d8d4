"""The tester's work on the judge: it spoils outputs, and mends the expectations that do not hold up."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from coevo.agent.blocks import RefusedError, fields, items
from coevo.agent.loop import AgentLoop
from coevo.agent.workspace import author_workspace
from coevo.files import Tree, subtree
from coevo.models.reply import Cursor
from coevo.roles.setup import Outputs, RoleSetup
from coevo.roles.templates import render
from coevo_verifiers.suite import SUITE

FAULTS = ("false-claim", "omission", "tone")
_LONGEST = 1000
_MOST_ADDED = 10


@dataclass(frozen=True)
class Spoiled:
    kind: str
    description: str
    files: Mapping[str, bytes | None]
    """Those that differ. None stands for one that was deleted."""


@dataclass(frozen=True)
class Edits:
    """Expectations are given by name."""

    reworded: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, str] = field(default_factory=dict)
    added: Sequence[tuple[str | None, str]] = ()


def spoil(setup: RoleSetup, cursor: Cursor, shown: str, outputs: Tree, inputs: Outputs) -> list[Spoiled]:
    """It is not shown the expectations, or it would make just the faults that they name."""

    def accept(done: str) -> list[Spoiled]:
        said, files, spoiled = fields(done, FAULTS), workspace.files(), []
        for kind in FAULTS:
            copy = {name: file.data for name, file in subtree(files, f"{kind}/").items()}
            if changed := {name: copy.get(name) for name in outputs if copy.get(name) != outputs[name].data}:
                spoiled.append(Spoiled(kind, " ".join(said.get(kind, kind).split())[:_LONGEST], changed))
        if not spoiled:
            raise RefusedError(f"No copy in {SUITE} has changed. Edit them, and then hand in.")
        return spoiled

    copies = {f"{kind}/{name}": file for kind in FAULTS for name, file in outputs.items()}
    values = {"sandboxes": setup.sandboxes, "max_turns": setup.max_turns, "folder": SUITE, "search": None}
    system = partial(render, "tester/spoiler.md", sees=setup.client.sees(cursor.role), **values)
    agent = AgentLoop(setup.client, cursor, system, shown, setup.max_turns)
    with author_workspace(setup.sandboxes, SUITE, copies, {}) as workspace:
        inputs(workspace.sandbox)
        return (
            agent.work(workspace, render("tester/spoil.md", folder=SUITE, names=list(outputs)), accept) or []
        )


def mend(
    setup: RoleSetup,
    cursor: Cursor,
    expectations: Mapping[str, str],
    cases: Collection[str],
    doubts: Mapping[str, str],
    survivors: Sequence[tuple[str, str]] = (),
) -> Edits:
    """Only those in `doubts` may be reworded or dropped. Each survivor is a case and a fault."""

    def accept(done: str) -> Edits:
        said = fields(done, ("reword", "drop", "add", "summary"))
        reworded, dropped = (dict(_named(said.get(entry, ""), doubts)) for entry in ("reword", "drop"))
        return Edits(reworded, dropped, additions(said, cases) if survivors else ())

    briefing = setup.briefing("tester", SUITE)
    prompt = render("tester/mend.md", expectations=expectations, doubts=doubts, survivors=survivors)
    agent = AgentLoop(setup.client, cursor, partial(render, "tester/words.md"), briefing)
    return agent.work(None, prompt, accept) or Edits()


def additions(said: Mapping[str, str], cases: Collection[str]) -> list[tuple[str | None, str]]:
    added: list[tuple[str | None, str]] = []
    for item in items(said.get("add", "")):
        name, _, text = item.partition(": ")
        name = name.strip('`"')
        added.append((name, text) if name in cases else (None, text if name.lower() == "all" else item))
    if len(added) > _MOST_ADDED or not all(0 < len(text) <= _LONGEST for _, text in added):
        raise RefusedError(f"Add at most {_MOST_ADDED} expectations, each of a sentence or two.")
    return added


def _named(text: str, allowed: Collection[str]) -> Iterator[tuple[str, str]]:
    for item in items(text):
        name, _, words = item.partition(": ")
        if name.strip("`") not in allowed or not 0 < len(words) <= _LONGEST:
            names = ", ".join(allowed) or "none"
            raise RefusedError(f"Write each as `- NAME: a sentence or two`. These may be changed: {names}.")
        yield name.strip("`"), words
