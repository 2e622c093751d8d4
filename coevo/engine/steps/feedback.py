"""The step that takes up the owner's feedback: it reopens the run, and brings the suite into line."""

from collections.abc import Sequence
from dataclasses import replace

from coevo.engine.routes import Rules
from coevo.engine.state import FeedbackStart, State
from coevo.engine.steps.grading import Grading, lock
from coevo.files import Tree
from coevo.harness.graders.examples import name_of
from coevo.harness.graders.suite import SuiteGrader, retire
from coevo.harness.probes.findings import EXAMPLE
from coevo.roles.setup import RoleSetup
from coevo.roles.tester import FeedbackTests, Tester
from coevo.runs.folder import RunFolder
from coevo.runs.records import Feedback
from coevo_verifiers import suite_checks
from coevo_verifiers.suite import TestResult


def apply_feedback(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    run.result_file.unlink(missing_ok=True)  # the step before may have been run again
    words, state = run.info().feedback[len(state.feedback)], _reopened(state)
    if not rules.surrogate:
        return _noted(state, Feedback(words=words, untested="no suite was asked for"))
    if state.suite and not state.unfit:
        return _extend_suite(state, run, roles, grading, words)
    tester = Tester(roles, state.tester.next_conversation())
    suite, cursor = tester.write_suite(grading.validator(state).before_outputs)
    retired = (item for feedback in state.feedback for item in feedback.retired.items())
    if suite and (examples := {name: reason for name, reason in retired if name.startswith(EXAMPLE)}):
        suite = retire(suite, examples)
    state = lock(replace(state, unfit=None if suite else state.unfit), run, suite, cursor)
    why = "the suite was written anew, with this feedback" if suite else "there is no usable suite"
    return _noted(state, Feedback(words=words, untested=why))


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
    )


def _extend_suite(state: State, run: RunFolder, roles: RoleSetup, grading: Grading, words: str) -> State:
    locked = run.suite(state.suite)
    result = grading.result(state.attempt) if state.attempts and state.attempt.outputs else None
    examples, added = grading.examples(state), list[TestResult]()

    def tests_in(suite: Tree) -> Sequence[TestResult]:
        return SuiteGrader(grading.harness, suite).check(None).results

    earlier = list(dict.fromkeys(test.function for test in tests_in(locked)))

    def objection(answer: FeedbackTests) -> str | None:
        kept = [example for example in examples if name_of(example) not in answer.contradicted]
        validator, suite = replace(grading.validator(state), examples=kept), _retiring(answer.suite, answer)
        added[:] = (test for test in tests_in(suite) if test.function not in earlier)
        if result:
            found = validator.with_outputs(suite, result, _retiring(locked, answer))
        else:
            found = validator.before_outputs(suite)
        if found or (answer.untestable and not answer.contradicted) or _rests_on(added, words):
            return found
        return "No new test rests on the feedback. Quote it in a `Basis: instruction:` line."

    standing = [*earlier, *map(name_of, examples)]
    outputs = grading.showing(result) if result else None
    answer, cursor = Tester(roles, state.tester, locked, outputs).apply_feedback(words, standing, objection)
    if answer is None:
        why = "the tester handed in no usable test of the feedback"
        return _noted(replace(state, tester=cursor, unfit=why), Feedback(words=words, untested=why))
    record = Feedback(
        words=words,
        tests=tuple(dict.fromkeys(test.function for test in added)),
        retired=dict(answer.contradicted),
        untested="" if _rests_on(added, words) else answer.untestable,
    )
    return _noted(lock(state, run, _retiring(answer.suite, answer), cursor), record)


def _retiring(suite: Tree, answer: FeedbackTests) -> Tree:
    reasons = {name: f"Feedback contradicts it: {reason}" for name, reason in answer.contradicted.items()}
    return retire(suite, reasons) if reasons else suite


def _rests_on(tests: Sequence[TestResult], words: str) -> bool:
    quoting = (test for test in tests if test.basis.lower().startswith("instruction"))
    return any(not suite_checks.basis_faults([test], words, ()) for test in quoting)


def _noted(state: State, feedback: Feedback) -> State:
    return replace(state, feedback=(*state.feedback, feedback))
