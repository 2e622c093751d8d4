"""Steps that ask the hidden tests, and act on their one bit."""

from collections.abc import Iterable
from dataclasses import replace

from coevo.engine import routes
from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.engine.steps.grading import Grading, latest_report, lock, rejected
from coevo.engine.steps.readings import Readings
from coevo.files import Tree
from coevo.harness.graders.suite import retire
from coevo.roles.setup import RoleSetup
from coevo.roles.tester import Tester
from coevo.runs.folder import RunFolder
from coevo.runs.records import Verdicts
from coevo.sandbox.snapshot import Snapshot
from coevo.store import load, save
from coevo_verifiers import suite_checks
from coevo_verifiers.oracle import OracleResult
from coevo_verifiers.receipt import Receipt
from coevo_verifiers.suite import Report, TestResult


def consult(state: State, run: RunFolder, rules: Rules, grading: Grading) -> State:
    state = replace(state, failure=None)
    if state.passed_with(state.attempt):  # a revision of its instructions alone
        assert grading.oracle is not None
        receipt = Receipt.issue(skill=state.attempt.digest, oracle=grading.oracle.digest, passed=True)
        return state.with_attempt(replace(state.attempt, receipt=receipt))
    if state.attempt.switched_from:
        Readings(grading, state.attempt).weighed(state)
    state = with_verdict(state, rules, grading)
    if state.was_rejected(state.attempt) and not state.verdicts[-1].oracle:
        return rejected(state, run, rules)
    if state.unsettled or (state.attempt.switched_from and not state.passes(state.attempt)):
        reason = "It was provisional, and the" if state.unsettled else "It holds to one reading, and the"
        failures = latest_report(state, run).failures
        return _overrule(state, grading, failures, f"{reason} oracle passed outputs that fail it.")
    return state


def escalate(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    locked, result = run.suite(state.suite), _judged_result(state, run, rules)
    known = {result.function for result in latest_report(state, run).results}
    reports: list[Report] = []

    def objection(deeper: Tree) -> str | None:
        if found := grading.validator(state).with_outputs(deeper, result, locked):
            return found
        reports.append(grading.grade(deeper, state.attempt, result))
        return suite_checks.against_rejected(reports[-1])

    tester = Tester(roles, state.tester, locked, grading.showing(result))
    found, cursor = tester.deepen(objection)
    state = replace(state.doubting(tester.questions), revisions=state.revisions + 1, deepened=True)
    if isinstance(found, str):
        return replace(state, tester=cursor, gap=found)
    new = sorted({result.function for result in reports[-1].results} - known)
    return lock(replace(state, failure=None, provisional=(*state.provisional, *new)), run, found, cursor)


def reconsider(state: State, run: RunFolder, rules: Rules, grading: Grading) -> State:
    """The suite has passed what the oracle rejects, so it may have turned down what the oracle passes."""
    earlier = routes.rejected_by_suite_only(state, rules)
    assert earlier is not None
    state, report = grading.scored(state, earlier)
    state = with_verdict(replace(state, chosen=earlier.number), rules, grading)
    if not state.verdicts[-1].oracle:
        return replace(state, chosen=None)
    refuted = [failure for failure in report.failures if not failure.runs_skill]  # of these very outputs
    state = replace(state, failure=None)
    return _overrule(state, grading, refuted, "The oracle passed outputs that fail it.")


def _overrule(state: State, grading: Grading, tests: Iterable[TestResult], reason: str) -> State:
    suite = retire(grading.run.suite(state.suite), {test.name: reason for test in tests})
    state = lock(state, grading.run, suite, state.tester)
    return grading.scored(state, state.attempt)[0]


def _judged_result(state: State, run: RunFolder, rules: Rules) -> Snapshot:
    rehearsal = run.rehearsal(state.attempt.number)
    judged = rules.judges_rehearsals and rehearsal.exists() and not state.attempt.never_loaded
    return Snapshot(rehearsal if judged else run.trial(state.attempt.number))


def with_verdict(state: State, rules: Rules, grading: Grading) -> State:
    """The result, with its log, goes on record and is not made again. The loop gets only a receipt."""
    run, oracle = grading.run, grading.oracle
    assert oracle is not None
    attempt, record = state.attempt, run.oracle / f"round-{state.oracle_calls + 1}.json"
    if not record.exists():
        save(record, oracle.verdict(_judged_result(state, run, rules)))
    passed, by_suite = load(record, OracleResult).passed, state.passes(attempt) if state.has_checks else None
    receipt = Receipt.issue(skill=attempt.digest, oracle=oracle.digest, passed=passed)
    pair = Verdicts(candidate=attempt.number, suite=by_suite, oracle=passed, revisions=state.revisions)
    return replace(state.with_attempt(replace(attempt, receipt=receipt)), verdicts=(*state.verdicts, pair))
