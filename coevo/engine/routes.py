"""Where the loop goes next, and how it has ended. All are pure functions of the state and the rules."""

from dataclasses import dataclass
from typing import Literal

from coevo.engine.state import Attempt, State
from coevo.runs.records import Outcome


@dataclass(frozen=True)
class Rules:
    max_revisions: int
    oracle_rounds: int
    """0 for a task with no hidden tests."""


def after_trial(state: State, rules: Rules) -> Literal["check", "revise", "select"]:
    if not state.suite:
        return "select"
    return _go_back(state, rules) if state.setback else "check"


def after_check(state: State, rules: Rules) -> Literal["diagnose", "rehearse", "select"]:
    if not state.setback:
        return "rehearse"
    return "diagnose" if state.revisions < rules.max_revisions else "select"


def after_rehearsal(state: State, rules: Rules) -> Literal["oracle", "revise", "select"]:
    if state.setback:
        return _go_back(state, rules)
    return "oracle" if rules.oracle_rounds else "select"


def after_oracle(state: State, rules: Rules) -> Literal["freeze", "escalate", "revise", "select"]:
    if not state.setback or state.chosen:
        return "freeze"
    if state.oracle_calls >= rules.oracle_rounds:
        return "select"
    # Deeper tests are of no use unless a revision can follow them.
    return "escalate" if state.revisions + 1 < rules.max_revisions else _go_back(state, rules)


def after_escalation(state: State, rules: Rules) -> Literal["check", "revise"]:
    return "revise" if state.setback else "check"


def after_selection(state: State, rules: Rules) -> Literal["oracle", "freeze"]:
    unjudged = state.attempts and _passes(state, state.attempt) and not state.was_rejected(state.attempt)
    return "oracle" if unjudged and state.oracle_calls < rules.oracle_rounds else "freeze"


def needs_redraw(state: State) -> bool:
    """Whether the old code is in the way: it repeats itself, fails the same way twice, or leaves no lead."""
    if state.setback is None or state.setback.kind in ("no_skill", "rejected"):
        return True
    repeats = any(earlier.digest == state.attempt.digest for earlier in state.attempts[:-1])
    return repeats or state.past_setbacks[-1:] == (state.setback,)


def best(state: State) -> Attempt:
    """The best candidate on the final suite. The latest wins a tie."""

    def merit(attempt: Attempt) -> tuple[bool, int, int]:
        passing = attempt.score.passing if attempt.score and attempt.score.suite == state.suite else -1
        return _passes(state, attempt), passing, attempt.number

    return max(state.attempts, key=merit)


def outcome(state: State, rules: Rules) -> tuple[Outcome, str]:
    if not state.attempts:
        return "unverified", "the generator handed in no usable skill"
    if not state.suite:
        return "unverified", "the tester handed in no usable suite"
    attempt = state.attempt
    if attempt.receipt and attempt.receipt.passed:
        return "verified", "the task's hidden tests passed"
    if state.was_rejected(attempt):
        return "failed", "the task's hidden tests rejected the best candidate"
    if attempt.outputs is None:
        return "failed", "no candidate's command ran to its end"
    if not _passes(state, attempt):
        return "failed", "the best candidate does not pass the suite"
    if rules.oracle_rounds:
        return "unverified", "the suite passed, but no oracle round was left"
    return "surrogate-only", "the suite passed, and the task has no hidden tests"


def _go_back(state: State, rules: Rules) -> Literal["revise", "select"]:
    return "revise" if state.revisions < rules.max_revisions else "select"


def _passes(state: State, attempt: Attempt) -> bool:
    return attempt.score is not None and attempt.score.suite == state.suite and attempt.score.passed
