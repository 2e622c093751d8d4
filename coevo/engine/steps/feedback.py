"""The step that takes up the owner's feedback: it reopens the run, and brings the suite into line."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from coevo.engine.routes import Rules
from coevo.engine.state import FeedbackStart, State
from coevo.engine.steps.case_set import CaseSet, Written
from coevo.engine.steps.grading import Grading, lock
from coevo.engine.steps.suite import written_anew
from coevo.files import Tree
from coevo.harness.graders.examples import name_of
from coevo.harness.graders.suite import SuiteGrader, retire
from coevo.harness.probes.findings import EXAMPLE
from coevo.roles.setup import RoleSetup
from coevo.roles.tester import FeedbackTests, Tester
from coevo.runs import case_records
from coevo.runs.case_records import CaseList
from coevo.runs.folder import RunFolder
from coevo.runs.records import Feedback
from coevo_verifiers import suite_checks
from coevo_verifiers.suite import TestResult

_CONTRADICTED = "Feedback contradicts it: "


def apply_feedback(
    state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading, cases: CaseSet
) -> State:
    run.result_file.unlink(missing_ok=True)  # the step before may have been run again
    words, state = run.info().feedback[len(state.feedback)], _reopened(state)
    if not rules.surrogate:
        return _noted(state, Feedback(words=words, untested="no suite was asked for"))
    if state.cases or (state.suite and not state.unfit):
        return _extend_suite(replace(state, unfit=None), roles, grading, cases, words)
    before = state.suite
    state = written_anew(replace(state, tester=state.tester.next_conversation()), roles, grading, cases)
    retired = (item for feedback in state.feedback for item in feedback.retired.items())
    if state.suite == before and not state.cases:
        return _noted(state, Feedback(words=words, untested="there is no usable suite"))
    if examples := {name: reason for name, reason in retired if name.startswith(EXAMPLE)}:
        state = lock(state, run, retire(run.suite(state.suite), examples), state.tester)
    why = "the suite was written anew, with this feedback"
    return _noted(replace(state, unfit=None), Feedback(words=words, untested=why))


def _reopened(state: State) -> State:
    frozen = state.attempt.number if state.attempts else None
    failures = (*state.past_failures, *filter(None, [state.failure]))
    revisions = state.revisions + 1
    return replace(
        state,
        since=FeedbackStart(frozen, len(state.attempts), len(failures), revisions, state.appeals),
        revisions=revisions,
        past_failures=failures,
        failure=None,
        gap=None,
        dispute=None,
        unsettled=False,
        vetted=False,
        excused=(),
        hardenings=0,
        undescribed=None,
        judge_vetted=False,
        measured=False,
        answered=False,
        doubts=(),
        rivals_told=len(state.rivals),
    )


def _extend_suite(state: State, roles: RoleSetup, grading: Grading, cases: CaseSet, words: str) -> State:
    run, locked = grading.run, grading.run.suite(state.suite)
    result = grading.result(state.attempt) if state.attempts and state.attempt.outputs else None
    examples, added = grading.examples(state), list[TestResult]()
    listed = _revealed(run.cases(state.cases), words)
    expectations = {case_records.name_of(text): text for text in listed.visible_expectations}

    def tests_in(suite: Tree) -> Sequence[TestResult]:
        return SuiteGrader(grading.harness, suite).check(None).results if suite else ()

    def retiring(suite: Tree, answer: FeedbackTests) -> Tree:
        tests = {n: _CONTRADICTED + why for n, why in answer.contradicted.items() if n not in expectations}
        return retire(suite, tests) if tests else suite

    earlier = list(dict.fromkeys(test.function for test in tests_in(locked)))

    def objection(answer: FeedbackTests) -> str | None:
        kept = [example for example in examples if name_of(example) not in answer.contradicted]
        validator, suite = replace(grading.validator(state), examples=kept), retiring(answer.suite, answer)
        added[:] = (test for test in tests_in(suite) if test.function not in earlier)
        if not suite or (answer.added and answer.suite == locked):
            found = None
        elif result and locked:
            found = validator.with_outputs(suite, result, retiring(locked, answer))
        else:
            found = validator.before_outputs(suite)
        if (
            found
            or answer.added
            or (answer.untestable and not answer.contradicted)
            or _rests_on(added, words)
        ):
            return found
        return "No new test rests on the feedback. Quote it in a `Basis: instruction:` line."

    standing, visible = [*earlier, *map(name_of, examples)], [c.name for c in listed.cases if not c.held_out]
    tester = Tester(roles, state.tester, locked, grading.showing(result) if result else None)
    answer, cursor = tester.apply_feedback(words, standing, expectations, visible, objection)
    if answer is None:
        why = "the tester handed in no usable test of the feedback"
        return _noted(replace(state, tester=cursor, unfit=why), Feedback(words=words, untested=why))
    record = Feedback(
        words=words,
        tests=tuple(dict.fromkeys(test.function for test in added)),
        expectations=tuple(text for _, text in answer.added),
        retired={expectations.get(name, name): why for name, why in answer.contradicted.items()},
        untested="" if answer.added or _rests_on(added, words) else answer.untestable,
    )
    state = lock(state, run, retiring(answer.suite, answer) or None, cursor)
    if answer.added and not state.cases:
        state = cases.begin(state, Written({}, {}))
        listed = run.cases(state.cases)
    return _noted(cases.lock(state, _following(listed, answer, expectations)), record)


def _following(listed: CaseList, answer: FeedbackTests, expectations: Mapping[str, str]) -> CaseList:
    for name in (name for name in answer.contradicted if name in expectations):
        listed = listed.replacing(expectations[name], None, "since feedback contradicts it")
    for case, text in answer.added:
        listed = listed.adding(text, case, "for feedback")
    return listed


def _revealed(listed: CaseList, words: str) -> CaseList:
    """The generator reads the feedback, so a case that it speaks of is held out no longer."""
    cases = (
        case.model_copy(update={"held_out": False}) if f'case "{case.name}"' in words else case
        for case in listed.cases
    )
    return listed.model_copy(update={"cases": tuple(cases)})


def _rests_on(tests: Sequence[TestResult], words: str) -> bool:
    quoting = (test for test in tests if test.basis.lower().startswith("instruction"))
    return any(not suite_checks.basis_faults([test], words, ()) for test in quoting)


def _noted(state: State, feedback: Feedback) -> State:
    return replace(state, feedback=(*state.feedback, feedback))
