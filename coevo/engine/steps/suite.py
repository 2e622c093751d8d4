"""Steps that write the suite, and judge candidates by it."""

from dataclasses import replace
from functools import partial

from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.engine.steps.case_set import CaseSet, Written
from coevo.engine.steps.cases import hear
from coevo.engine.steps.grading import Grading, contestable, fail, failed_tests, latest_report, lock
from coevo.engine.steps.rivals import shared_failures
from coevo.files import Tree
from coevo.harness.graders.suite import retire
from coevo.harness.probes.findings import PROBE
from coevo.models.reply import Cursor
from coevo.roles import referee
from coevo.roles.generator import failure_report
from coevo.roles.setup import RoleSetup
from coevo.roles.tester import Tester
from coevo.runs.folder import RunFolder
from coevo.runs.records import Appeal
from coevo.store import read_text, save, write_atomically


def write_tests(state: State, roles: RoleSetup, rules: Rules, grading: Grading, cases: CaseSet) -> State:
    if not rules.surrogate:
        return state
    return (
        written_anew(state, roles, grading, cases)
        if rules.has_request
        else cases.begin(state, Written({}, {}))
    )


def written_anew(state: State, roles: RoleSetup, grading: Grading, cases: CaseSet) -> State:
    def parts(files: Tree) -> Written:
        return Written.of(files) if roles.client.format > 1 else Written(files, {})

    def objection(files: Tree) -> str | None:
        written = parts(files)
        if written.tests or not (written.words or cases.is_asked_for):
            return grading.validator(state).before_outputs(written.tests) or cases.objection(written)
        return cases.objection(written)

    # Hidden tests show that code can check the job, and cases cost many rollouts.
    given = len(cases.given) if cases.is_asked_for or not grading.oracle else None
    files, cursor = (tester := Tester(roles, state.tester)).write_suite(objection, given)
    written = parts(files or {})
    state = lock(state.doubting(tester.questions), grading.run, written.tests or None, cursor)
    if not (written.words or cases.is_asked_for):
        return state
    # It has written the held-out cases, and must not carry them into what it tells the generator.
    authors = tuple(dict.fromkeys([*state.suite_authors, *([] if files is None else [cursor])]))
    return cases.begin(replace(state, tester=cursor.next_conversation(), suite_authors=authors), written)


def validate(state: State, run: RunFolder, roles: RoleSetup, grading: Grading, cases: CaseSet) -> State:
    """Repeated until outputs pass the suite, since a test's first failure may hide what follows it."""
    if state.only_on_cases(state.attempt) and not cases.cases(state, held_out=False)[0].is_the_task:
        return state
    suite, result = run.suite(state.suite), grading.result(state.attempt)
    unfit, passed = grading.validator(state).unfit_tests(suite, result)
    state = replace(state, vetted=passed)
    return _replace_tests(state, roles, grading, unfit) if unfit else state


def check(state: State, run: RunFolder, grading: Grading) -> State:
    state, report = grading.scored(state, state.attempt)
    return state if state.passes_tests(state.attempt) else failed_tests(state, run, report)


def diagnose(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    assert state.failure is not None
    report, suite = latest_report(state, run), run.suite(state.suite)
    outputs = grading.showing(grading.result(state.attempt))
    own = [name for name in contestable(state, run, rules) if not name.startswith(PROBE)]
    if doubted := shared_failures(state, roles, grading, own):
        return replace(state, dispute=doubted)
    tester = Tester(roles, state.tester, suite, outputs)
    diagnosis, cursor = tester.diagnose(report.log, report.problem, own, state.attempt.upheld)
    state = fail(state, run, state.failure, failure_report("tests", report, diagnosis=diagnosis))
    state = replace(state.doubting(tester.questions), tester=cursor)
    return replace(state, gap=diagnosis.gap, dispute=diagnosis.dispute) if diagnosis else state


def appeal(state: State, run: RunFolder, roles: RoleSetup, grading: Grading, cases: CaseSet) -> State:
    dispute, attempt, number = state.dispute, state.attempt, state.appeals + 1
    assert dispute is not None
    report, suite = latest_report(state, run), run.suite(state.suite)
    cursor = Cursor(role="referee", conversation=number)
    if on_cases := state.failure is not None and state.failure.kind == "cases":
        state, ruling = hear(state, roles, cases, dispute, cursor)
    else:
        contested = [result for result in report.results if result.name in dispute.tests]
        outputs = grading.showing(grading.result(attempt))
        ruling = referee.rule(roles, cursor, suite, outputs, contested, dispute.argument)
    record = Appeal(
        **dict(dispute),
        candidate=attempt.number,
        suite=state.suite,
        ruling=ruling.kind,
        reason=ruling.reason,
        overturned=ruling.overturned,
    )
    save(run.appeal(number), record)
    state = state.with_attempt(replace(attempt, upheld=(*attempt.upheld, *dispute.tests)))
    state = replace(state, dispute=None, appeals=number)
    state = replace(state, revisions=state.revisions + (dispute.brought_by != "rivals"))
    if ruling.overturned and on_cases:
        return replace(state, failure=None)
    if ruling.overturned:
        reasons = dict.fromkeys(ruling.overturned, f"A referee ruled it wrong: {ruling.reason}")
        return _replace_tests(replace(state, failure=None), roles, grading, reasons)
    file, text = run.diagnosis(len(state.past_failures) + 1), f"\n{failure_report('appeal', ruling=ruling)}\n"
    write_atomically(file, read_text(file).removesuffix(text) + text)
    only_provisional = all(failure.function in state.provisional for failure in report.failures)
    return replace(state, unsettled=ruling.kind == "undecided" and only_provisional and not on_cases)


def _replace_tests(state: State, roles: RoleSetup, grading: Grading, reasons: dict[str, str]) -> State:
    run, result = grading.run, grading.result(state.attempt)
    suite = retire(run.suite(state.suite), reasons)
    own = {name: reason for name, reason in reasons.items() if not name.startswith(PROBE)}
    if not own:
        return lock(state, run, suite, state.tester)
    objection = partial(grading.validator(state).with_outputs, result=result, locked=suite)
    mended, cursor = Tester(roles, state.tester, suite, grading.showing(result)).repair(own, objection)
    if mended is None:
        state = replace(state, unfit=f"the suite could not be mended after the loss of {', '.join(own)}")
    return lock(state, run, mended or suite, cursor)
