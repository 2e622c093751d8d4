"""The steps of the loop. Any of them may be cut short and run again, so each can redo its own writes."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from coevo.engine import routes
from coevo.engine.bench import install_path
from coevo.engine.context import Context
from coevo.engine.ending import conclude
from coevo.engine.state import Attempt, Score, Setback, State
from coevo.files import Tree, digest, read_text, write_atomically
from coevo.models.reply import Place
from coevo.roles import fresh_agent, generator, setbacks, tester
from coevo.runs.folder import load, save
from coevo.sandbox.base import TransferError
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import SKILL_FILE, Candidate
from coevo_verifiers import vetting
from coevo_verifiers.suite import Report

_SETBACKS_RECALLED = 4


def draft(state: State, ctx: Context) -> State:
    return _take(state, ctx, *generator.draft(ctx.stage, state.generator))


def write_tests(state: State, ctx: Context) -> State:
    def vet(suite: Tree) -> str | None:
        return vetting.against_nothing(ctx.bench.check(suite, None))

    return _lock(state, ctx, *tester.write_suite(ctx.stage, state.tester, vet))


def trial(state: State, ctx: Context) -> State:
    if state.setback or not state.suite:  # there is nothing to try, or nothing to judge it by
        return state
    attempt = state.attempt
    candidate, archive = ctx.run.candidate(attempt.number), ctx.run.trial(attempt.number)
    if candidate.card.command is None:
        state, _ = _let_fresh_agent_try(state, ctx, archive)
    elif crash := ctx.bench.try_command(candidate, ctx.run.skill_dir(attempt.number), archive):
        signature = digest(crash.status, *crash.output.strip().splitlines()[-1:])
        return _set_back(state, ctx, Setback("crash", signature), setbacks.crash(crash.status, crash.output))
    return state.having(replace(attempt, outputs=Snapshot(archive).digest()))


def check(state: State, ctx: Context) -> State:
    state, report = _checked(state, ctx, state.attempt)
    if report.passed:
        return state
    return _set_back(state, ctx, Setback("tests", _signature(report)), setbacks.failed_tests(report, None))


def diagnose(state: State, ctx: Context) -> State:
    assert state.setback is not None
    report = load(ctx.run.check(state.attempt.number, state.suite), Report)
    outputs = partial(ctx.bench.show, result=Snapshot(ctx.run.trial(state.attempt.number)))
    opinion, place = tester.diagnose(ctx.stage, state.tester, ctx.run.suite(state.suite), outputs, report)
    return _set_back(replace(state, tester=place), ctx, state.setback, setbacks.failed_tests(report, opinion))


def revise(state: State, ctx: Context) -> State:
    assert state.setback is not None
    latest = len(state.past_setbacks) + 1
    told = [read_text(ctx.run.diagnosis(number)) for number in range(1, latest + 1)]
    if routes.needs_redraw(state):
        made = generator.draft(ctx.stage, state.generator, list(dict.fromkeys(told))[-_SETBACKS_RECALLED:])
    else:
        made = generator.revise(ctx.stage, state.generator, ctx.run.candidate(state.attempt.number), told[-1])
    answered = (*state.past_setbacks, state.setback)
    return _take(
        replace(state, setback=None, past_setbacks=answered, revisions=state.revisions + 1), ctx, *made
    )


def rehearse(state: State, ctx: Context) -> State:
    attempt = state.attempt
    if ctx.settings.oracle_on == "trial" and state.was_rejected(attempt):
        return _rejected(state, ctx)
    if not attempt.scripted:  # its trial was a rehearsal
        return state.having(replace(attempt, rehearsed=True))
    archive = ctx.run.rehearsal(attempt.number)
    state, account = _let_fresh_agent_try(state, ctx, archive)
    report = ctx.bench.check(ctx.run.suite(state.suite), Snapshot(archive))
    save(archive.with_suffix(".json"), report)
    state = state.having(replace(attempt, rehearsed=report.passed))
    if report.passed:
        return state
    setback = Setback("rehearsal", _signature(report))
    return _set_back(state, ctx, setback, setbacks.failed_rehearsal(report, account))


def oracle(state: State, ctx: Context) -> State:
    assert ctx.oracle is not None
    attempt = state.attempt
    receipt = ctx.oracle.consult(state.oracle_calls + 1, attempt.digest, _judged_result(ctx, attempt))
    state = replace(state.having(replace(attempt, receipt=receipt)), setback=None)
    return state if receipt.passed else _rejected(state, ctx)


def escalate(state: State, ctx: Context) -> State:
    suite, rejected = ctx.run.suite(state.suite), _judged_result(ctx, state.attempt)
    before = load(ctx.run.check(state.attempt.number, state.suite), Report)

    def vet(deeper: Tree) -> str | None:
        objection = vetting.against_rejected(before, ctx.bench.check(deeper, rejected))
        return objection or vetting.against_nothing(ctx.bench.check(deeper, None))

    deeper, place = tester.deepen(
        ctx.stage, state.tester, suite, partial(ctx.bench.show, result=rejected), vet
    )
    state = replace(state, revisions=state.revisions + 1, setback=None if deeper else state.setback)
    return _lock(state, ctx, deeper, place)


def select(state: State, ctx: Context) -> State:
    for attempt in state.attempts:
        if attempt.outputs and not (attempt.score and attempt.score.suite == state.suite):
            state, _ = _checked(state, ctx, attempt)
    return replace(state, chosen=routes.best(state).number) if state.attempts else state


def freeze(state: State, ctx: Context) -> State:
    conclude(state, ctx)
    return state


def _take(state: State, ctx: Context, candidate: Candidate | None, place: Place) -> State:
    state = replace(state, generator=place)
    if candidate is None:
        return _set_back(state, ctx, Setback("no_skill"), setbacks.no_skill())
    attempt = Attempt(len(state.attempts) + 1, candidate.digest, scripted=candidate.card.command is not None)
    ctx.run.save_candidate(attempt.number, candidate)
    return replace(state, attempts=(*state.attempts, attempt))


def _lock(state: State, ctx: Context, suite: Tree | None, place: Place) -> State:
    if suite is None:
        return replace(state, tester=place)
    ctx.run.save_suite(state.suite + 1, suite)
    return replace(state, tester=place, suite=state.suite + 1)


def _checked(state: State, ctx: Context, attempt: Attempt) -> tuple[State, Report]:
    report = ctx.bench.check(ctx.run.suite(state.suite), Snapshot(ctx.run.trial(attempt.number)))
    save(ctx.run.check(attempt.number, state.suite), report)
    score = Score(state.suite, report.passing, len(report.results), report.passed)
    return state.having(replace(attempt, score=score)), report


def _let_fresh_agent_try(state: State, ctx: Context, archive: Path) -> tuple[State, str]:
    """A result that cannot be taken out of the sandbox is stored as no result at all."""
    number = state.attempt.number
    candidate = ctx.run.candidate(number)
    with ctx.bench.with_skill(candidate, ctx.run.skill_dir(number)) as sandbox:
        skill_md = candidate.files()[SKILL_FILE].text
        account, place = fresh_agent.attempt(
            ctx.stage, state.fresh_agent, sandbox, install_path(candidate), skill_md
        )
        try:
            sandbox.snapshot(archive)
        except TransferError as error:
            Snapshot.write(archive, ())
            account += f"\nIts result was lost: {error}."
    return replace(state, fresh_agent=place), account


def _judged_result(ctx: Context, attempt: Attempt) -> Snapshot:
    by_agent = ctx.settings.oracle_on == "rehearsal" and attempt.scripted and attempt.rehearsed is not None
    return Snapshot(ctx.run.rehearsal(attempt.number) if by_agent else ctx.run.trial(attempt.number))


def _rejected(state: State, ctx: Context) -> State:
    body = ctx.run.candidate(state.attempt.number).card.body
    return _set_back(state, ctx, Setback("rejected"), setbacks.rejected(body))


def _set_back(state: State, ctx: Context, setback: Setback, text: str) -> State:
    write_atomically(ctx.run.diagnosis(len(state.past_setbacks) + 1), text + "\n")
    return replace(state, setback=setback)


def _signature(report: Report) -> str:
    failures = (f"{failure.name} {failure.message}" for failure in report.failures)
    return digest(report.problem or "", *(re.sub(r"0x[0-9a-f]+", "", failure) for failure in failures))
