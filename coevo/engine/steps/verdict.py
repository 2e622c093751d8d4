"""Steps that ask the hidden tests, act on their one bit, and end the run."""

from collections.abc import Iterable
from dataclasses import replace

from coevo.engine import ending, routes
from coevo.engine.context import Context
from coevo.engine.instances import run_instances
from coevo.engine.state import State
from coevo.engine.steps import moves
from coevo.files import Tree
from coevo.harness.suite_validator import retire
from coevo.roles.tester import Tester
from coevo.runs.records import Verdicts
from coevo_verifiers import vetting
from coevo_verifiers.suite import Report, TestResult


def oracle(state: State, ctx: Context) -> State:
    state = _consult(replace(state, setback=None), ctx)
    if state.was_rejected(state.attempt) and not state.verdicts[-1].oracle:
        return moves.rejected(state, ctx)
    if state.unsettled:
        disputed = moves.latest_report(state, ctx).failures
        return _overrule(
            state, ctx, disputed, "It was provisional, and the oracle passed outputs that fail it."
        )
    return state


def escalate(state: State, ctx: Context) -> State:
    locked, rejected = ctx.run.suite(state.suite), moves.judged_result(ctx, state.attempt)
    known = {result.function for result in moves.latest_report(state, ctx).results}
    reports: list[Report] = []

    def objection(deeper: Tree) -> str | None:
        if found := ctx.validator.with_outputs(deeper, rejected, locked):
            return found
        reports.append(ctx.harness.check(deeper, rejected, skill=ctx.installed(state.attempt.number)))
        return vetting.against_rejected(reports[-1])

    found, cursor = Tester(ctx.setup, state.tester, locked, moves.showing(ctx, rejected)).deepen(objection)
    state = replace(state, revisions=state.revisions + 1)
    if isinstance(found, str):
        return replace(state, tester=cursor, gap=found)
    new = sorted({result.function for result in reports[-1].results} - known)
    return moves.lock(
        replace(state, setback=None, provisional=(*state.provisional, *new)), ctx, found, cursor
    )


def reconsider(state: State, ctx: Context) -> State:
    """The suite has passed what the oracle rejects, so it may have turned down what the oracle passes."""
    earlier = routes.turned_down(state, ctx.rules)
    assert earlier is not None
    state, report = moves.scored(state, ctx, earlier)
    state = _consult(replace(state, chosen=earlier.number), ctx)
    if not state.verdicts[-1].oracle:
        return replace(state, chosen=None)
    refuted = [failure for failure in report.failures if not failure.runs_skill]  # of these very outputs
    return _overrule(replace(state, setback=None), ctx, refuted, "The oracle passed outputs that fail it.")


def select(state: State, ctx: Context) -> State:
    for attempt in state.contenders or state.attempts:
        if state.suite and attempt.outputs and not (attempt.score and attempt.score.suite == state.suite):
            state, _ = moves.scored(state, ctx, attempt)
    return replace(state, chosen=routes.best(state).number) if state.attempts else state


def freeze(state: State, ctx: Context) -> State:
    ending.freeze(state, ctx)
    return state


def examine(state: State, ctx: Context) -> State:
    """Hidden tests and instances see the frozen skill. No role runs after this."""
    if ctx.oracle and routes.needs_examining(state, ctx.rules):
        state = _consult(state, ctx)
    runs = bool(state.attempts) and state.attempt.scripted and state.attempt.outputs is not None
    ending.conclude(state, ctx, run_instances(ctx, ctx.installed(state.attempt.number)) if runs else {})
    return state


def _overrule(state: State, ctx: Context, tests: Iterable[TestResult], reason: str) -> State:
    reasons = {test.name: reason for test in tests}
    state = moves.lock(state, ctx, retire(ctx.run.suite(state.suite), reasons), state.tester)
    return moves.scored(state, ctx, state.attempt)[0]


def _consult(state: State, ctx: Context) -> State:
    assert ctx.oracle is not None
    attempt = state.attempt
    receipt = ctx.oracle.consult(state.oracle_calls + 1, attempt.digest, moves.judged_result(ctx, attempt))
    pair = Verdicts(
        candidate=attempt.number,
        suite=state.passes(attempt) if state.suite else None,
        oracle=receipt.passed,
        revisions=state.revisions,
    )
    return replace(state.having(replace(attempt, receipt=receipt)), verdicts=(*state.verdicts, pair))
