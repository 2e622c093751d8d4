"""Steps that write the suite, and judge candidates by it."""

from dataclasses import replace
from functools import partial

from coevo.engine.context import Context
from coevo.engine.state import Setback, State
from coevo.engine.steps import moves
from coevo.harness.probes.findings import EXAMPLE, PROBE
from coevo.harness.suite_validator import retire
from coevo.models.reply import Cursor
from coevo.roles import failure_reports, referee
from coevo.roles.tester import Tester
from coevo.runs.records import Appeal
from coevo.store import save


def write_tests(state: State, ctx: Context) -> State:
    if not ctx.rules.surrogate:
        return state
    return moves.lock(state, ctx, *Tester(ctx.setup, state.tester).write_suite(ctx.validator.before_outputs))


def vet(state: State, ctx: Context) -> State:
    """Repeated until outputs pass the suite, since a test's first failure may hide what follows it."""
    unfit, passed = ctx.validator.unfit_tests(ctx.run.suite(state.suite), moves.trial_of(ctx, state.attempt))
    state = replace(state, vetted=passed)
    return _replace_tests(state, ctx, unfit) if unfit else state


def check(state: State, ctx: Context) -> State:
    state, report = moves.scored(state, ctx, state.attempt)
    if report.passed:
        return state
    names = [failure.name for failure in report.failures]
    memorised = not report.problem and all(
        name.startswith(PROBE) and not name.startswith(EXAMPLE) for name in names
    )
    setback = Setback("memorised" if memorised else "tests", moves.signature(report))
    return moves.set_back(state, ctx, setback, failure_reports.failed_tests(report, None))


def diagnose(state: State, ctx: Context) -> State:
    assert state.setback is not None
    report, suite = moves.latest_report(state, ctx), ctx.run.suite(state.suite)
    outputs = moves.showing(ctx, moves.trial_of(ctx, state.attempt))
    own = [name for name in moves.contestable(state, ctx) if not name.startswith(PROBE)]
    diagnosis, cursor = Tester(ctx.setup, state.tester, suite, outputs).diagnose(
        report.log, report.problem, own
    )
    state = moves.set_back(state, ctx, state.setback, failure_reports.failed_tests(report, diagnosis))
    state = replace(state, tester=cursor)
    return replace(state, gap=diagnosis.gap, dispute=diagnosis.dispute) if diagnosis else state


def appeal(state: State, ctx: Context) -> State:
    dispute, attempt, number = state.dispute, state.attempt, state.appeals + 1
    assert dispute is not None
    report, suite = moves.latest_report(state, ctx), ctx.run.suite(state.suite)
    outputs = moves.showing(ctx, moves.trial_of(ctx, attempt))
    contested = [result for result in report.results if result.name in dispute.tests]
    cursor = Cursor(role="referee", conversation=number)
    ruling = referee.rule(ctx.setup, cursor, suite, outputs, contested, dispute.argument)
    record = Appeal(
        **dict(dispute),
        candidate=attempt.number,
        suite=state.suite,
        ruling=ruling.kind,
        reason=ruling.reason,
        overturned=ruling.overturned,
    )
    save(ctx.run.appeal(number), record)
    state = state.having(replace(attempt, upheld=(*attempt.upheld, *dispute.tests)))
    state = replace(state, dispute=None, appeals=number, revisions=state.revisions + 1)
    if ruling.overturned:
        reasons = dict.fromkeys(ruling.overturned, f"A referee ruled it wrong: {ruling.reason}")
        return _replace_tests(replace(state, setback=None), ctx, reasons)
    moves.add_to_setback(state, ctx, failure_reports.lost_appeal(ruling))
    only_provisional = all(failure.function in state.provisional for failure in report.failures)
    return replace(state, unsettled=ruling.kind == "undecided" and only_provisional)


def _replace_tests(state: State, ctx: Context, reasons: dict[str, str]) -> State:
    suite, result = retire(ctx.run.suite(state.suite), reasons), moves.trial_of(ctx, state.attempt)
    own = {name: reason for name, reason in reasons.items() if not name.startswith(PROBE)}
    if not own:
        return moves.lock(state, ctx, suite, state.tester)
    objection = partial(ctx.validator.with_outputs, result=result, locked=suite)
    mended, cursor = Tester(ctx.setup, state.tester, suite, moves.showing(ctx, result)).repair(own, objection)
    if mended is None:
        state = replace(state, unfit=f"the suite could not be mended after the loss of {', '.join(own)}")
    return moves.lock(state, ctx, mended or suite, cursor)
