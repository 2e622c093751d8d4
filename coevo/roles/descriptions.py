"""Three conversations about a description: one writes requests, one chooses skills, one revises."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from coevo.agent.blocks import RefusedError, fields, items, refuse_for
from coevo.agent.loop import AgentLoop
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render
from coevo.skill.candidate import Candidate
from coevo.skill.rules import faults, slug

REQUESTS = 20
"""Of each kind."""
LOOK_ALIKES = 4
_FEWEST_REQUESTS = 4
Skills = Mapping[str, str]
"""Descriptions, by name."""


@dataclass(frozen=True)
class Requests:
    wanted: Sequence[str]
    unwanted: Sequence[str]
    look_alikes: Skills


@dataclass(frozen=True)
class Mistake:
    request: str
    wanted: bool
    chosen: str | None


def write_requests(setup: RoleSetup, cursor: Cursor, known: Skills, count: int = REQUESTS) -> Requests | None:
    """From the task alone: requests that echoed the description would flatter it."""

    def accept(done: str) -> Requests:
        said = fields(done, ("should", "should_not", "skills"))
        wanted, unwanted = (items(said.get(name, ""))[:count] for name in ("should", "should_not"))
        if min(len(wanted), len(unwanted)) < _FEWEST_REQUESTS or set(wanted) & set(unwanted):
            raise RefusedError(f"`should:` and `should_not:` each need {count} requests of their own.")
        listed = (item.partition(": ") for item in items(said.get("skills", ""))[:missing])
        look_alikes = {**{slug(name): text for name, _, text in listed if text}, **known}
        if not look_alikes:
            raise RefusedError("Under `skills:`, write each as `- name: description`.")
        return Requests(wanted, unwanted, look_alikes)

    missing = max(LOOK_ALIKES - len(known), 0)
    material = render("descriptions/task.md", instruction=setup.instruction, known=known)
    prompt = render("descriptions/requests.md", count=count, missing=missing)
    return _agent(setup.client, cursor, material).work(None, prompt, accept)


def choose(
    client: Client, cursor: Cursor, skills: Skills, requests: Sequence[str]
) -> list[str | None] | None:
    """The skill that is loaded for each request. The chooser is not told which one is on trial."""

    def accept(done: str) -> list[str | None]:
        said = dict(re.findall(r"^\W*(\d+)\W+([a-z0-9-]+)", done.lower(), re.MULTILINE))
        choices = {str(number): said.get(str(number)) for number in range(1, len(requests) + 1)}
        if open_ := [number for number, name in choices.items() if name not in (*skills, "none")]:
            raise RefusedError(f"Send the whole list again. These have no skill's name: {', '.join(open_)}.")
        return [None if name == "none" else name for name in choices.values()]

    material = render("descriptions/skills.md", skills=sorted(skills.items()))
    prompt = render("descriptions/choose.md", requests=requests)
    return _agent(client, cursor, material).work(None, prompt, accept)


def reword(
    setup: RoleSetup, cursor: Cursor, candidate: Candidate, look_alikes: Skills, mistakes: Sequence[Mistake]
) -> str | None:
    def accept(done: str) -> str:
        description = " ".join(fields(done, ("description",)).get("description", "").split())
        reworded = candidate.with_card(description=description)
        refuse_for(*faults(reworded, setup.sandboxes.workdir, candidate, agent.format))
        return description

    material = render("descriptions/skills.md", skills=sorted(look_alikes.items()))
    prompt = render("descriptions/reword.md", card=candidate.card, mistakes=mistakes)
    agent = _agent(setup.client, cursor, material)
    return agent.work(None, prompt, accept)


def _agent(client: Client, cursor: Cursor, material: str) -> AgentLoop:
    return AgentLoop(client, cursor, partial(render, "descriptions/system.md"), material)
