"""The step that takes up the owner's feedback: it reopens the run, and brings the suite into line."""

from collections.abc import Sequence
from dataclasses import replace

from coevo.engine.context import Context
from coevo.engine.state import Reopening, State
from coevo.engine.steps import moves
from coevo.files import Tree
from coevo.harness.probes.examples import name_of
from coevo.harness.probes.findings import EXAMPLE
from coevo.harness.suite_validator import retire
from coevo.roles.tester import FeedbackTests, Tester
from coevo.runs.records import Feedback
from coevo_verifiers import basis
from coevo_verifiers.suite import TestResult


def heed(state: State, ctx: Context) -> State:
    ctx.run.result_file.unlink(missing_ok=True)  # the step before may have been run again
    words, state = ctx.feedback[len(state.feedback)], _reopened(state)
    if not ctx.rules.surrogate:
        return _noted(state, Feedback(words=words, untested="no suite was asked for"))
    if state.suite and not state.unfit:
        return _extend_suite(state, ctx, words)
    suite, cursor = Tester(ctx.setup, state.tester.next_conversation()).write_suite(
        ctx.validator.before_outputs
    )
    if suite and (retired := _retired_examples(state)):
        suite = retire(suite, retired)
    state = moves.lock(replace(state, unfit=None if suite else state.unfit), ctx, suite, cursor)
    why = (
        "the suite was written anew, for the task with this feedback" if suite else "there is no usable suite"
    )
    return _noted(state, Feedback(words=words, untested=why))


def _reopened(state: State) -> State:
    frozen = state.attempt.number if state.attempts else None
    setbacks = (*state.past_setbacks, *filter(None, [state.setback]))
    revisions = state.revisions + 1
    return replace(
        state,
        since=Reopening(frozen, len(state.attempts), len(setbacks), revisions, state.appeals),
        revisions=revisions,
        past_setbacks=setbacks,
        setback=None,
        gap=None,
        dispute=None,
        unsettled=False,
        vetted=False,
        excused=(),
        hardenings=0,
        undescribed=None,
    )


def _extend_suite(state: State, ctx: Context, words: str) -> State:
    locked = ctx.run.suite(state.suite)
    result = moves.trial_of(ctx, state.attempt) if state.attempts and state.attempt.outputs else None
    earlier = list(dict.fromkeys(test.function for test in ctx.harness.check(locked, None).results))
    added: list[TestResult] = []

    def objection(answer: FeedbackTests) -> str | None:
        examples = [example for example in ctx.examples if name_of(example) not in answer.contradicted]
        validator, suite = replace(ctx.validator, examples=examples), _retiring(answer.suite, answer)
        added[:] = (test for test in ctx.harness.check(suite, None).results if test.function not in earlier)
        if result:
            found = validator.with_outputs(suite, result, _retiring(locked, answer))
        else:
            found = validator.before_outputs(suite)
        if found or (answer.untestable and not answer.contradicted) or _rests_on(added, words):
            return found
        return "No new test rests on the feedback. Quote it in a `Basis: instruction:` line."

    standing = [*earlier, *map(name_of, ctx.examples)]
    outputs = moves.showing(ctx, result) if result else None
    answer, cursor = Tester(ctx.setup, state.tester, locked, outputs).apply_feedback(
        words, standing, objection
    )
    if answer is None:
        why = "the tester handed in no usable test of the feedback"
        return _noted(replace(state, tester=cursor, unfit=why), Feedback(words=words, untested=why))
    record = Feedback(
        words=words,
        tests=tuple(dict.fromkeys(test.function for test in added)),
        retired=dict(answer.contradicted),
        untested="" if _rests_on(added, words) else answer.untestable,
    )
    return _noted(moves.lock(state, ctx, _retiring(answer.suite, answer), cursor), record)


def _retiring(suite: Tree, answer: FeedbackTests) -> Tree:
    reasons = {name: f"Feedback contradicts it: {reason}" for name, reason in answer.contradicted.items()}
    return retire(suite, reasons) if reasons else suite


def _retired_examples(state: State) -> dict[str, str]:
    retired = (item for feedback in state.feedback for item in feedback.retired.items())
    return {name: reason for name, reason in retired if name.startswith(EXAMPLE)}


def _rests_on(tests: Sequence[TestResult], words: str) -> bool:
    quoting = (test for test in tests if test.basis.lower().startswith("instruction"))
    return any(not basis.faults([test], words, ()) for test in quoting)


def _noted(state: State, feedback: Feedback) -> State:
    return replace(state, feedback=(*state.feedback, feedback))
