"""The tester writes the suite and diagnoses failures. It sees outputs, and never the skill."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from coevo.agent.actions import RefusedError, fields
from coevo.agent.desk import AuthorsDesk, authors_desk
from coevo.agent.loop import Agent
from coevo.files import Tree
from coevo.models.reply import Place
from coevo.roles.stage import Stage, render
from coevo.sandbox.base import Sandbox
from coevo_verifiers.box import SUITE
from coevo_verifiers.suite import Report

Vet = Callable[[Tree], str | None]
"""Gives an objection to a suite, or None."""

Outputs = Callable[[Sandbox], None]
"""Puts a candidate's outputs into a sandbox."""


def write_suite(stage: Stage, place: Place, vet: Vet) -> tuple[Tree | None, Place]:
    """The first suite, written before any output exists."""
    with _at_work(stage, place, {}) as (agent, desk):
        suite = agent.work(desk, render("tester/write.md"), lambda _: _vetted(desk.work(), vet))
    return suite, agent.place


def diagnose(
    stage: Stage, place: Place, suite: Tree, outputs: Outputs, report: Report
) -> tuple[dict[str, str] | None, Place]:
    """The `cause` of a failed check and a `fix`. The suite is locked: changes to it are dropped."""

    def accept(done: str) -> dict[str, str]:
        said = fields(done, ("cause", "fix"))
        if not (said.get("cause") and said.get("fix")):
            raise RefusedError("The `done` block needs both `cause:` and `fix:`.")
        return said

    with _at_work(stage, place, suite) as (agent, desk):
        outputs(desk.sandbox)
        opinion = agent.work(desk, render("tester/diagnose.md", report=report), accept)
    return opinion, agent.place


def deepen(stage: Stage, place: Place, suite: Tree, outputs: Outputs, vet: Vet) -> tuple[Tree | None, Place]:
    """The suite with new tests that rejected outputs fail, or None if the tester finds none."""

    def accept(done: str) -> Tree | None:
        found = fields(done, ("found",)).get("found", "").lower()
        if found.startswith("no"):
            return None
        if not found.startswith("yes"):
            raise RefusedError("The `done` block needs `found: yes` or `found: no`.")
        files = desk.work()
        if changed := [name for name in suite if name in files and files[name].data != suite[name].data]:
            desk.sandbox.write(SUITE, suite)
            raise RefusedError(f"Locked, and now put back: {', '.join(changed)}. Add tests in a new file.")
        return _vetted({**files, **suite}, vet)

    with _at_work(stage, place, suite) as (agent, desk):
        outputs(desk.sandbox)
        deeper = agent.work(desk, render("tester/deepen.md"), accept)
    return deeper, agent.place


@contextmanager
def _at_work(stage: Stage, place: Place, suite: Tree) -> Iterator[tuple[Agent, AuthorsDesk]]:
    agent = stage.agent(place, with_docs=True, folder=SUITE)
    with authors_desk(stage.workshop, SUITE, suite, stage.docs_mount, for_tests=True) as desk:
        yield agent, desk


def _vetted(suite: Tree, vet: Vet) -> Tree:
    if objection := vet(suite):
        raise RefusedError(objection)
    return suite
