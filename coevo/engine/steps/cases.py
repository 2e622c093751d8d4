"""Steps that try a candidate on the cases that are not held out, and hear appeals against rulings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from toolz import groupby

from coevo.engine import routes
from coevo.engine.state import Attempt, Failure, State
from coevo.engine.steps.case_set import CaseSet
from coevo.engine.steps.grading import fail
from coevo.engine.steps.judge import mended
from coevo.files import digest
from coevo.harness.case_runner import case_suite
from coevo.models.reply import Cursor
from coevo.roles import referee
from coevo.roles.generator import failure_report
from coevo.roles.referee import Dispute, Ruling
from coevo.roles.setup import RoleSetup
from coevo.runs.case_records import CaseResult, name_of, tally
from coevo.runs.folder import RunFolder
from coevo.runs.records import Rehearsal
from coevo.skill.diff import diff
from coevo_verifiers.suite import TestResult

_CASES_TOLD = 6
_OTHERS_TOLD = 2


def try_cases(state: State, run: RunFolder, cases: CaseSet) -> State:
    """Earlier candidates are graded again if the cases have changed, so that all can be compared."""
    state = replace(state, failure=None)
    for attempt in state.current_attempts:
        if attempt.number == state.attempt.number or (attempt.tally and not state.tally(attempt)):
            state = state.with_attempt(_tried(state, cases, attempt))
    if not (state.attempt.tally and state.attempt.tally.cases.of):
        return replace(state, unfit="no case could be judged, since the judge gave no usable ruling")
    if state.unfit or state.passes(state.attempt):
        return state
    if earlier := [a for a in state.current_attempts if state.passes(a) and not state.was_rejected(a)]:
        return replace(state, chosen=earlier[-1].number)
    parent = routes.to_build_on(state)
    state = replace(state, chosen=parent.number)
    return fail(state, run, Failure("cases", digest(str(parent.number))), _told(state, run, cases))


def failed_checks(state: State, cases: CaseSet) -> list[str]:
    """Those that an appeal may name. The user's own files and hidden tests are beyond it."""
    failures = (check for result in cases.results(state, state.attempt) for check in result.failures)
    return list(dict.fromkeys(check.name for check in failures if check.expectation or "::" in check.name))


def hear(
    state: State, roles: RoleSetup, cases: CaseSet, dispute: Dispute, cursor: Cursor
) -> tuple[State, Ruling]:
    """The referee is shown the first rollout that failed a contested check."""
    runner, results = cases.runner(state), cases.results(state, state.attempt)
    result = next(each for each in results if any(check.name in dispute.tests for check in each.failures))
    case = next(case for case in cases.cases(state, held_out=False) if case.name == result.case)
    contested = {check.name: check for check in result.failures if check.name in dispute.tests}
    tests = [
        TestResult(
            name=name, status="failed", basis=check.expectation, message=f"{check.detail}\n{check.quote}"
        )
        for name, check in contested.items()
    ]
    harness = runner.harness_for(case)
    setup = replace(roles, instruction=harness.case.request)
    outputs = partial(harness.show, result=runner.snapshot(result.place))
    ruling = referee.rule(setup, cursor, case_suite(runner.suite, case), outputs, tests, dispute.argument)
    why, listed = (
        f"A referee ruled it wrong on the case {case.name}: {ruling.reason}",
        cases.run.cases(state.cases),
    )
    retired = {name: why for name in ruling.overturned if contested[name].by == "code"}
    doubts = {contested[name].expectation: why for name in ruling.overturned if name not in retired}
    listed = listed.model_copy(update={"retired": {**listed.retired, **retired}})
    if doubts:
        state, listed = mended(state, roles, listed, doubts, reason="after an appeal")
    overturned = {f"{result.place}/{name_of(text)}": ruling.reason for text in doubts}
    listed = listed.model_copy(update={"overturned": {**listed.overturned, **overturned}})
    return cases.lock(replace(state, judge_vetted=not doubts), listed), ruling


def _tried(state: State, cases: CaseSet, attempt: Attempt) -> Attempt:
    results, runner = cases.results(state, attempt), cases.runner(state)
    uses = {
        (work.agent, work.model, work.loaded, work.ran)
        for work in map(runner.work, (r.place for r in results))
    }
    rehearsal = Rehearsal.of(*max(uses, key=lambda use: (bool(use[2]), bool(use[3]), use[:2])))
    found = tally(results)
    rehearsed = found.passed and rehearsal.loaded
    return replace(attempt, tally=found, case_list=state.cases, rehearsal=rehearsal, rehearsed=rehearsed)


def _told(state: State, run: RunFolder, cases: CaseSet) -> str:
    parent, runner = state.attempt, cases.runner(state)
    assert parent.tally is not None
    results = groupby(lambda result: result.case, cases.results(state, parent))
    failed = [name for name, some in results.items() if any(result.failures for result in some)]
    failed.sort(key=parent.tally.scores.__getitem__)

    def account(name: str, some: Sequence[CaseResult]) -> dict[str, object]:
        worst = min((result for result in some if result.failures), key=lambda result: result.score)
        checks = {check.name: check for result in (*some, worst) for check in result.failures}
        counts = Counter(check.name for result in some for check in result.failures)
        work, failures = runner.work(worst.place), [(check, counts[n]) for n, check in checks.items()]
        return {"name": name, "request": work.request, "failures": failures, "outputs": work.outputs}

    own, others = run.candidate(parent.number).sources(), []
    for other in routes.kept(state):
        scores = other.tally.scores if other.tally else {}
        if better := [name for name, score in scores.items() if score > parent.tally.scores.get(name, 0)]:
            others.append((better, diff(own, run.candidate(other.number).sources())))
    return failure_report(
        "cases",
        tally=parent.tally,
        repeats=cases.harness.settings.rollouts,
        never_loaded=parent.never_loaded,
        cases=[account(name, results[name]) for name in failed[:_CASES_TOLD]],
        more=max(len(failed) - _CASES_TOLD, 0),
        others=others[:_OTHERS_TOLD],
    )
