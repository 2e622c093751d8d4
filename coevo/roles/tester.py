"""The tester writes the suite and diagnoses failures. It sees outputs, and never the skill."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from coevo.agent.actions import RefusedError
from coevo.agent.done_block import fields, items
from coevo.agent.loop import Agent
from coevo.agent.workspace import AuthorWorkspace, author_workspace
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.disputes import Dispute, dispute, named
from coevo.roles.setup import RoleSetup
from coevo.roles.templates import render
from coevo.sandbox.base import Sandbox
from coevo_verifiers.box import SUITE
from coevo_verifiers.damage import Mutant
from coevo_verifiers.suite import RETIRED

Vet = Callable[[Tree], str | None]
"""Gives an objection to a suite, or None."""

Outputs = Callable[[Sandbox], None]
"""Puts a candidate's outputs into a sandbox."""

MAX_GAP = 1000


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    fix: str
    gap: str | None = None
    """The question to search for, if the failure is a knowledge gap."""
    dispute: Dispute | None = None
    """Set if the tester doubts its own tests."""


@dataclass(frozen=True)
class FeedbackTests:
    """What the tester makes of feedback."""

    suite: Tree
    contradicted: Mapping[str, str]
    """Tests and examples, each with the reason."""
    untestable: str
    """Why no test can check the feedback, if that is so."""


def write_suite(setup: RoleSetup, cursor: Cursor, vet: Vet) -> tuple[Tree | None, Cursor]:
    """The first suite, written before any output exists."""
    with _at_work(setup, cursor, {}) as (agent, workspace):
        suite = agent.work(
            workspace, render("tester/write.md"), lambda _: _vetted(_extended({}, workspace), vet)
        )
    return suite, agent.cursor


def diagnose(
    setup: RoleSetup,
    cursor: Cursor,
    suite: Tree,
    outputs: Outputs,
    log: str,
    problem: str | None,
    contestable: Sequence[str],
) -> tuple[Diagnosis | None, Cursor]:
    """The suite is locked: changes to it are dropped."""

    def accept(done: str) -> Diagnosis:
        said = fields(done, ("kind", "cause", "fix", "gap", "tests"))
        kind, cause, fix = said.get("kind", "bug").lower(), said.get("cause"), said.get("fix", "")
        if kind == "bug" and cause and fix:
            return Diagnosis(cause, fix)
        if kind == "knowledge_gap" and cause and said.get("gap"):
            return Diagnosis(cause, fix, gap=said["gap"][:MAX_GAP])
        if kind == "wrong_test" and cause:
            return Diagnosis(cause, fix, dispute=dispute("tester", said.get("tests", ""), cause, contestable))
        raise RefusedError(
            "The `done` block needs `kind:`, `cause:`, and the entry that goes with that kind."
        )

    with _at_work(setup, cursor, suite, outputs) as (agent, workspace):
        diagnosis = agent.work(
            workspace, render("tester/diagnose.md", log=log, problem=problem, contestable=contestable), accept
        )
    return diagnosis, agent.cursor


def repair(
    setup: RoleSetup, cursor: Cursor, suite: Tree, outputs: Outputs, retired: Mapping[str, str], vet: Vet
) -> tuple[Tree | None, Cursor]:
    """The suite with tests in the place of those that have just been `retired`, for the reasons given."""
    with _at_work(setup, cursor, suite, outputs) as (agent, workspace):
        prompt = render("tester/repair.md", retired=retired)
        repaired = agent.work(workspace, prompt, lambda _: _vetted(_extended(suite, workspace), vet))
    return repaired, agent.cursor


def harden(
    setup: RoleSetup,
    cursor: Cursor,
    suite: Tree,
    outputs: Outputs,
    survivors: Sequence[Mutant],
    vet: Callable[[Tree, Mapping[Mutant, str]], str | None],
) -> tuple[tuple[Tree, dict[Mutant, str]] | None, Cursor]:
    """The suite with checks that catch `survivors`, and the reason for each that is right as it is."""

    def accept(done: str) -> tuple[Tree, dict[Mutant, str]]:
        lines = fields(done, ("summary", "also_right")).get("also_right", "")
        excuses = {
            survivors[int(number) - 1]: reason.strip()
            for numbers, reason in re.findall(r"^[-* ]*(\d[\d, ]*)[:.)] *(\S.*)", lines, re.MULTILINE)
            for number in re.findall(r"\d{1,6}", numbers)
            if 0 < int(number) <= len(survivors)
        }
        return _vetted(_extended(suite, workspace), lambda harder: vet(harder, excuses)), excuses

    with _at_work(setup, cursor, suite, outputs) as (agent, workspace):
        hardened = agent.work(workspace, render("tester/harden.md", survivors=survivors), accept)
    return hardened, agent.cursor


def deepen(
    setup: RoleSetup, cursor: Cursor, suite: Tree, outputs: Outputs, vet: Vet
) -> tuple[Tree | str, Cursor]:
    """The suite with new tests that rejected outputs fail or, if there are none, what to search for."""

    def accept(done: str) -> Tree | str:
        said = fields(done, ("found", "gap"))
        found = said.get("found", "").lower()
        if found.startswith("no"):
            return said.get("gap", "")[:MAX_GAP]
        if not found.startswith("yes"):
            raise RefusedError("The `done` block needs `found: yes` or `found: no`.")
        return _vetted(_extended(suite, workspace), vet)

    with _at_work(setup, cursor, suite, outputs) as (agent, workspace):
        deeper = agent.work(workspace, render("tester/deepen.md"), accept)
    return deeper or "", agent.cursor


def apply_feedback(
    setup: RoleSetup,
    cursor: Cursor,
    suite: Tree,
    outputs: Outputs | None,
    words: str,
    existing: Sequence[str],
    vet: Callable[[FeedbackTests], str | None],
) -> tuple[FeedbackTests | None, Cursor]:
    """Turn feedback into tests, in a new conversation. Any of `existing` may be retired for it."""

    def accept(done: str) -> FeedbackTests:
        said = fields(done, ("summary", "retire", "untestable"))
        contradicted = dict(_retirements(said.get("retire", ""), existing))
        answer = FeedbackTests(
            _extended(suite, workspace), contradicted, " ".join(items(said.get("untestable", "")))
        )
        if objection := vet(answer):
            raise RefusedError(objection)
        return answer

    with _at_work(setup, cursor.next_conversation(), suite, outputs) as (agent, workspace):
        prompt = render(
            "tester/feedback.md", folder=SUITE, has_outputs=bool(outputs), words=words, existing=existing
        )
        answer = agent.work(workspace, prompt, accept)
    return answer, agent.cursor


def _retirements(text: str, existing: Sequence[str]) -> Iterator[tuple[str, str]]:
    for item in items(text):
        names, _, reason = item.partition(": ")
        if not reason:
            raise RefusedError("Under `retire:`, write each as `- NAME: how the feedback contradicts it`.")
        yield from ((name, reason) for name in named(names, existing))


@contextmanager
def _at_work(
    setup: RoleSetup, cursor: Cursor, suite: Tree, outputs: Outputs | None = None
) -> Iterator[tuple[Agent, AuthorWorkspace]]:
    with author_workspace(setup.sandboxes, SUITE, suite, setup.background, for_tests=True) as workspace:
        if outputs:
            outputs(workspace.sandbox)
        yield setup.agent(cursor, SUITE, setup.search_tool(cursor.role)), workspace


def _extended(locked: Tree, workspace: AuthorWorkspace) -> Tree:
    """Files can be added to a suite. None can be changed, and only the engine retires a test."""
    files = workspace.work()
    if changed := [name for name in locked if name in files and files[name].data != locked[name].data]:
        workspace.sandbox.write(SUITE, locked)
        raise RefusedError(f"Locked, and now put back: {', '.join(changed)}. Add tests in a new file.")
    return {**{name: file for name, file in files.items() if name != RETIRED}, **locked}


def _vetted(suite: Tree, vet: Vet) -> Tree:
    if objection := vet(suite):
        raise RefusedError(objection)
    return suite
