"""Changes of state that several steps make."""

import re
from dataclasses import replace
from functools import partial

from coevo.engine.context import Context
from coevo.engine.state import Attempt, Score, Setback, State
from coevo.files import Tree, digest
from coevo.harness.probes.findings import EXAMPLE, PROBE, merged
from coevo.models.reply import Cursor
from coevo.roles import failure_reports
from coevo.roles.submission import Outputs
from coevo.sandbox.snapshot import Snapshot
from coevo.store import load, read_text, save, write_atomically
from coevo_verifiers.suite import Report


def trial_of(ctx: Context, attempt: Attempt) -> Snapshot:
    return Snapshot(ctx.run.trial(attempt.number))


def judged_result(ctx: Context, attempt: Attempt) -> Snapshot:
    """What the oracle sees of a candidate."""
    rehearsal = ctx.run.rehearsal(attempt.number)
    by_agent = ctx.settings.oracle_on == "rehearsal" and rehearsal.exists()
    return Snapshot(rehearsal) if by_agent else trial_of(ctx, attempt)


def showing(ctx: Context, result: Snapshot) -> Outputs:
    return partial(ctx.harness.show, result=result)


def latest_report(state: State, ctx: Context) -> Report:
    return load(ctx.run.check(state.attempt.number, state.suite), Report)


def contestable(state: State, ctx: Context) -> list[str]:
    """The failed tests that an appeal may name. An example is never one."""
    failed = state.suite and state.setback and state.setback.kind in ("tests", "memorised")
    if not failed or state.appeals - state.since.appeals >= ctx.settings.max_appeals:
        return []
    names = (failure.name for failure in latest_report(state, ctx).failures)
    return [name for name in names if not name.startswith(EXAMPLE) and name not in state.attempt.upheld]


def lock(state: State, ctx: Context, suite: Tree | None, cursor: Cursor) -> State:
    if suite is None or (state.suite and suite == ctx.run.suite(state.suite)):
        return replace(state, tester=cursor)
    authors = (*state.suite_authors, cursor) if cursor != state.tester else state.suite_authors
    ctx.run.save_suite(state.suite + 1, suite)
    return replace(state, tester=cursor, suite=state.suite + 1, suite_authors=authors)


def scored(state: State, ctx: Context, attempt: Attempt) -> tuple[State, Report]:
    report = load(ctx.run.probes(attempt.number), Report)
    if state.suite:
        suite = ctx.run.suite(state.suite)
        ran = ctx.harness.check(suite, trial_of(ctx, attempt), skill=ctx.installed(attempt.number))
        report = merged(ran, report, suite)
    save(ctx.run.check(attempt.number, state.suite), report)
    sound = not any(failure.name.startswith(PROBE) for failure in report.failures)
    score = Score(state.suite, report.passing, len(report.results), report.passed, sound)
    return state.having(replace(attempt, score=score)), report


def set_back(state: State, ctx: Context, setback: Setback, text: str) -> State:
    write_atomically(ctx.run.diagnosis(len(state.past_setbacks) + 1), text + "\n")
    return replace(state, setback=setback)


def add_to_setback(state: State, ctx: Context, text: str) -> None:
    file = ctx.run.diagnosis(len(state.past_setbacks) + 1)
    write_atomically(file, read_text(file).removesuffix(f"\n{text}\n") + f"\n{text}\n")


def rejected(state: State, ctx: Context) -> State:
    body = ctx.run.candidate(state.attempt.number).card.body
    return set_back(state, ctx, Setback("rejected"), failure_reports.rejected(body))


def signature(report: Report) -> str:
    failures = (f"{failure.name} {failure.message}" for failure in report.failures)
    return digest(report.problem or "", *(re.sub(r"0x[0-9a-f]+", "", failure) for failure in failures))
