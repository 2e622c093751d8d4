"""What a step has found, in words for whoever watches the run. None of it is shown to a role."""

from collections.abc import Iterator

from coevo.engine.state import State
from coevo.runs.folder import RunFolder
from coevo.runs.records import Appeal, Hardening
from coevo.runs.scores import CaseSummary
from coevo.store import load, load_if_present

_FAILURES = {
    "no_skill": "no usable skill was handed in",
    "crash": "the skill's command failed",
    "memorised": "one of coevo's own checks of the skill failed",
    "never_loaded": "the agent never loaded the skill",
    "doubts": "the task can be read in more than one way",
    "outdone": "a rival got a better value",
}
_RULINGS = {"upheld": "the tests stand", "overturned": "a test was wrong", "undecided": "it cannot tell"}


def findings(step: str, before: State, after: State, run: RunFolder) -> Iterator[str]:
    if len(after.attempts) > len(before.attempts):
        yield _new_candidate(after, run)
    if after.suite > before.suite:
        yield "the tests are revised" if before.suite else "the tests are written"
    yield from _on_the_cases(step, before, after, run)
    if after.attempts:
        yield from _on_the_candidate(step, before, after, run)
    if after.appeals > before.appeals:
        yield f"the referee rules that {_RULINGS[load(run.appeal(after.appeals), Appeal).ruling]}"
    if after.gap and not before.gap:
        yield f"something must be looked up: {after.gap}"
    if after.failure and after.failure != before.failure and after.failure.kind in _FAILURES:
        yield _FAILURES[after.failure.kind]
    if after.unfit and not before.unfit:
        yield after.unfit


def _on_the_cases(step: str, before: State, after: State, run: RunFolder) -> Iterator[str]:
    if after.cases and not before.cases:
        held = [case.held_out for case in run.cases(after.cases).cases]
        yield f"there are {held.count(False)} cases to try it on, and {sum(held)} held out for the end"
    if step == "vet_judge" and (spoiled := run.judge_trial(after.judge_trials).spoiled):
        yield f"the checks reject {sum(each.caught for each in spoiled)} of {len(spoiled)} spoiled outputs"
    if after.measured and not before.measured:
        summary = load(run.case_summary, CaseSummary)
        yield f"in the end {summary.after.cases} cases pass with it, and {summary.no_skill.cases} without"


def _new_candidate(state: State, run: RunFolder) -> str:
    attempt = state.attempts[-1]
    if attempt.switched_from:
        return f"version {attempt.number} takes another reading of the task"
    return f"version {attempt.number} of the skill {run.candidate(attempt.number).card.name} is ready"


def _on_the_candidate(step: str, before: State, after: State, run: RunFolder) -> Iterator[str]:
    attempt = after.attempt
    if step == "check" and attempt.score and attempt.score.total:
        yield f"it passes {attempt.score.passing} of {attempt.score.total} tests"
    if (
        step == "harden"
        and (tried := load_if_present(run.mutants(attempt.number), Hardening))
        and tried.mutants
    ):
        caught = sum(each.caught for each in tried.mutants)
        yield f"the tests catch {caught} of {len(tried.mutants)} damaged outputs"
    if step == "rehearse" and attempt.scripted and attempt.rehearsed is not None:
        yield f"an agent with only the skill {'passes' if attempt.rehearsed else 'fails'} the tests"
    if step == "cases" and (tally := after.tally(attempt)):
        yield f"an agent with version {attempt.number} passes {tally.cases} cases"
    if after.oracle_calls > before.oracle_calls:
        verdict = after.verdicts[-1]
        yield f"the hidden tests {'pass' if verdict.oracle else 'reject'} version {verdict.candidate}"
