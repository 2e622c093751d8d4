"""Where the loop goes next, and how it has ended. All are pure functions of the state and the rules."""

from dataclasses import dataclass
from typing import Literal

from coevo.engine.state import Attempt, State
from coevo.errors import some
from coevo.runs.records import Outcome
from coevo.runs.scores import CaseSummary

BASELINE = "no-skill"
WORTH_SPOILING = 0.75
"""The share of its checks that a case must pass."""


@dataclass(frozen=True)
class Rules:
    max_revisions: int
    oracle_rounds: int
    """Before the freeze: 0 in open mode, and after feedback, of which the hidden tests know nothing."""
    surrogate: bool = True
    can_search: bool = True
    tries_description: bool = False
    judges_rehearsals: bool = False
    feedback: int = 0
    """How many pieces have joined the task."""
    max_appeals: int = 0
    has_request: bool = True
    """If not, the task is only its cases."""
    replays_format_1: bool = False
    """Such a record has no replies for checks that came later, which therefore may not send a skill back."""
    weighs_questions: bool = False
    """Not in a run that began in format 1, which keeps its order of steps."""
    drafts: int = 1
    baseline: bool = False


def at_start(state: State, rules: Rules) -> list[str]:
    if len(state.feedback) < rules.feedback:
        return ["heed"]
    return ["find_know_how", "find_anchors"] if rules.can_search else ["draft", "write_tests"]


def after_trial(state: State, rules: Rules) -> Literal["vet", "check", "rehearse", "revise", "select"]:
    if rules.surrogate and not state.has_checks:
        return "select"
    if state.failure:
        return _go_back(state, rules)
    if not state.suite:
        return "rehearse"
    return "check" if state.vetted else "vet"


def after_vetting(state: State, rules: Rules) -> Literal["check", "select"]:
    return "select" if state.unfit else "check"


def after_check(
    state: State, rules: Rules
) -> Literal["rivals", "weigh", "oracle", "harden", "diagnose", "revise", "select"]:
    attempt = state.attempt
    if not has_questions(state, rules):
        return _after_failure(state, rules) if state.failure else "harden"
    if attempt.switched_from and attempt.score and attempt.score.sound and _may_consult(state, rules):
        return "oracle"  # whatever the suite says, since it may hold to the reading that was rejected
    if wanted_rivals(state, rules) and not (state.failure and state.failure.kind == "memorised"):
        return "rivals"
    return _after_failure(state, rules) if state.failure else "weigh"


def after_rivals(
    state: State, rules: Rules
) -> Literal["weigh", "escalate", "switch", "diagnose", "revise", "select"]:
    if state.failure and state.failure.kind == "rejected":
        return _after_rejection(state, rules)
    return _after_failure(state, rules) if state.failure else "weigh"


def after_weighing(state: State, rules: Rules) -> Literal["harden", "switch", "revise", "select"]:
    if state.failure:
        return _go_back(state, rules)
    if state.answered:
        return "select"
    return "switch" if rules.oracle_rounds and state.was_rejected(state.attempt) else "harden"


def after_switching(state: State, rules: Rules) -> Literal["trial", "revise", "select"]:
    return _go_back(state, rules) if state.failure else "trial"


def after_hardening(
    state: State, rules: Rules
) -> Literal["oracle", "rehearse", "diagnose", "revise", "select"]:
    if state.unfit:
        return "select"
    if state.failure:
        return _after_failure(state, rules)
    if not oracle_goes_first(state, rules) or state.attempt.receipt:
        return "rehearse"
    return "oracle" if _may_consult(state, rules) or state.passed_with(state.attempt) else "select"


def after_diagnosis(state: State, rules: Rules) -> Literal["appeal", "search", "revise"]:
    return "appeal" if state.dispute else _to_revision(state, rules)


def after_revision(state: State, rules: Rules) -> Literal["appeal", "trial"]:
    return "appeal" if state.dispute else "trial"


def after_appeal(state: State, rules: Rules) -> Literal["check", "cases", "oracle", "revise", "select"]:
    if state.unfit:
        return "select"
    if not state.failure:
        return "check" if state.suite else "cases"
    if state.unsettled and state.oracle_calls < rules.oracle_rounds and not state.was_rejected(state.attempt):
        return "oracle"
    return _go_back(state, rules)


def after_rehearsal(state: State, rules: Rules) -> Literal["cases", "oracle", "revise", "select"]:
    return "cases" if state.cases and not state.failure else _after_the_agent(state, rules)


def after_cases(state: State, rules: Rules) -> Literal["vet_judge", "oracle", "revise", "select"]:
    if state.unfit:
        return "select"
    return "vet_judge" if can_spoil(state) or not state.judge_vetted else _after_the_agent(state, rules)


def _after_the_agent(state: State, rules: Rules) -> Literal["oracle", "revise", "select"]:
    if state.failure:
        return _go_back(state, rules)
    return "oracle" if rules.oracle_rounds and not state.passed_with(state.attempt) else "select"


def after_oracle(
    state: State, rules: Rules
) -> Literal["harden", "rehearse", "freeze", "rivals", "escalate", "switch", "revise", "select"]:
    if not state.failure:
        if not (oracle_goes_first(state, rules) and state.passes(state.attempt)):
            return "freeze"
        return "harden" if state.attempt.switched_from else "rehearse"
    if state.oracle_calls >= rules.oracle_rounds:
        return "select"
    return "rivals" if wanted_rivals(state, rules) else _after_rejection(state, rules)


def _after_rejection(state: State, rules: Rules) -> Literal["escalate", "switch", "revise", "select"]:
    # Deeper tests are of no use unless a revision can follow them.
    worth_it = state.passes(state.attempt) and state.revisions_spent + 1 < rules.max_revisions
    if has_questions(state, rules):
        return "escalate" if worth_it and not state.deepened else "switch"
    return "escalate" if worth_it and state.suite and not state.cases else _go_back(state, rules)


def after_escalation(
    state: State, rules: Rules
) -> Literal["check", "reconsider", "switch", "search", "revise"]:
    if not state.failure:
        return "check"
    return "reconsider" if rejected_by_suite_only(state, rules) else _to_other_readings(state, rules)


def after_reconsidering(state: State, rules: Rules) -> Literal["freeze", "switch", "search", "revise"]:
    return "freeze" if state.chosen else _to_other_readings(state, rules)


def _to_other_readings(state: State, rules: Rules) -> Literal["switch", "search", "revise"]:
    if has_questions(state, rules) and not (state.gap and rules.can_search):
        return "switch"
    return _to_revision(state, rules)


def after_freezing(state: State, rules: Rules) -> Literal["measure", "describe", "examine"]:
    if state.cases and state.current_attempts and state.attempt.tally and not (state.unfit or state.measured):
        return "measure"
    worth_it = rules.tries_description and state.current_attempts and not (state.unfit or state.answered)
    if not worth_it or state.was_rejected(state.attempt):
        return "examine"
    return "describe" if state.attempt.receipt or state.passes(state.attempt) else "examine"


def has_questions(state: State, rules: Rules) -> bool:
    """Whether readings can be weighed by running a command, and checked by a suite."""
    return bool(
        rules.weighs_questions
        and state.suite
        and not state.cases
        and state.attempts
        and state.attempt.scripted
    )


def oracle_goes_first(state: State, rules: Rules) -> bool:
    """Before a fresh agent or a better suite is paid for, since a rejection would waste them."""
    return has_questions(state, rules) and rules.oracle_rounds > 0


def follows_leads(state: State, rules: Rules) -> bool:
    """While the oracle may yet pass the first reading, that is done only if drafts were asked for."""
    return has_questions(state, rules) and (_can_pay(state, rules) or rules.drafts > 1)


def wanted_rivals(state: State, rules: Rules) -> list[str]:
    """Those that the run does not have yet."""
    if state.feedback or not has_questions(state, rules):
        return []
    names = [f"draft-{number}" for number in range(2, rules.drafts + 1)]
    names += [BASELINE] if rules.baseline and _can_pay(state, rules) else []
    return [name for name in names if name not in state.rivals]


def _can_pay(state: State, rules: Rules) -> bool:
    is_passed = any(map(state.passed_with, state.current_attempts))
    return not rules.oracle_rounds or (bool(state.rejections) and not is_passed)


def _may_consult(state: State, rules: Rules) -> bool:
    return state.is_unjudged(state.attempt) and state.oracle_calls < rules.oracle_rounds


def needs_new_draft(state: State, rules: Rules) -> bool:
    """Whether the old code is in the way: it repeats itself, fails the same way twice, or leaves no lead."""
    if state.failure is None or state.failure.kind == "no_skill":
        return True
    if state.failure.kind in ("doubts", "outdone"):
        return False
    if state.failure.kind == "rejected":  # with no receipt, it only made again what had been rejected
        return not (has_questions(state, rules) and state.attempt.receipt)
    repeats = any(earlier.digest == state.attempt.digest for earlier in state.current_attempts[:-1])
    return repeats or state.past_failures[state.since.failures :][-1:] == (state.failure,)


def can_spoil(state: State) -> bool:
    """Spoiling an output that fails most of its checks would show nothing."""
    scores = state.attempt.tally.scores.values() if state.attempt.tally else ()
    return not state.spoiled and any(score >= WORTH_SPOILING for score in scores)


def kept(state: State) -> list[Attempt]:
    """The candidates that are best on some case, but for any that another matches on every case."""
    scores = {a.number: tally.scores for a in state.current_attempts if (tally := state.tally(a))}

    def beats(one: int, other: int) -> bool:
        cases = {*scores[one], *scores[other]}
        gains = [scores[one].get(case, 0) - scores[other].get(case, 0) for case in cases]
        return all(gain >= 0 for gain in gains) and (any(gains) or one < other)

    def leads(number: int) -> bool:
        own = scores[number].items()
        return any(all(score >= theirs.get(case, 0) for theirs in scores.values()) for case, score in own)

    return [state.attempts[n - 1] for n in scores if leads(n) and not any(beats(m, n) for m in scores)]


def to_build_on(state: State) -> Attempt:
    """Of those that are kept, the one that has been built on least. Then the best."""

    def promise(attempt: Attempt) -> tuple[int, float]:
        children = sum(each.parent == attempt.number for each in state.current_attempts)
        return -children, attempt.tally.score if attempt.tally else 0

    usable = [attempt for attempt in kept(state) if not state.passes(attempt)]
    return max(usable or [state.attempt], key=promise)


def rejected_by_suite_only(state: State, rules: Rules) -> Attempt | None:
    """The best candidate that only the suite has rejected. The last oracle round is kept for a new one."""
    if rules.judges_rehearsals or state.oracle_calls + 1 >= rules.oracle_rounds:
        return None
    unjudged = filter(state.is_unjudged, state.current_attempts)
    sound = [(a.score, a) for a in unjudged if a.score and a.score.sound and not a.score.passed]
    return max(sound, key=lambda pair: (pair[0].passing, pair[1].number))[1] if sound else None


def needs_final_verdict(state: State, rules: Rules) -> bool:
    """Whether the hidden tests, if there are any, are to judge the frozen candidate."""
    if not state.current_attempts or (rules.surrogate and (state.unfit or not state.has_checks)):
        return False
    if state.answered:
        return False
    has_round = not rules.oracle_rounds or state.oracle_calls < rules.oracle_rounds
    return has_round and state.is_unjudged(state.attempt)


def best(state: State) -> Attempt:
    """The best on the final suite, and then on the cases. The latest wins a tie, but on cases the first."""

    def merit(attempt: Attempt) -> tuple[float, ...]:
        score = attempt.score if attempt.score and attempt.score.suite == state.suite else None
        sound, passing = (score.sound, score.passing) if score else (False, -1)
        tally = None if attempt.never_loaded else state.tally(attempt)
        place = (
            attempt.switched_from or attempt.number,
            not attempt.switched_from,
        )  # whose readings are likelier
        on_cases = (tally.score, -attempt.number) if tally else (-1, *place)
        is_right = bool(attempt.receipt and attempt.receipt.passed)
        return (
            is_right,
            state.passes(attempt),
            not attempt.outdone,
            sound,
            passing,
            attempt.outputs is not None,
            *on_cases,
        )

    if not state.current_attempts and state.since.candidate:
        return state.attempts[state.since.candidate - 1]
    return max(state.current_attempts, key=merit)


def outcome(
    state: State, rules: Rules, has_oracle: bool, measured: CaseSummary | None = None
) -> tuple[Outcome, str]:
    if not state.current_attempts:
        when = " after the feedback" if state.feedback else ""
        return "unverified", f"the generator handed in no usable skill{when}"
    if rules.surrogate and (state.unfit or not state.has_checks):
        return "unverified", state.unfit or "the tester handed in no usable suite"
    attempt = state.attempt
    if attempt.never_loaded and attempt.tally:
        return "unverified", "the agent never loaded the skill, so its work shows nothing of it"
    if attempt.outputs is None and attempt.never_loaded:
        return "unverified", "the skill is procedure alone, and the agent never loaded it"
    if attempt.outputs is None:
        return "failed", "no candidate's command ran to its end"
    if attempt.score and not attempt.score.sound:
        return "failed", "the best candidate gets an example wrong, or fails one of coevo's own checks"
    if attempt.receipt and attempt.receipt.passed:
        return "verified", "the task's hidden tests passed"
    if attempt.outdone and not state.was_rejected(attempt):
        return "failed", "a rival's result passes the suite too, with a better value"
    if measured and state.passes(attempt) and 2 * (cases := measured.after.cases).count < cases.of:
        return "failed", f"it passes the cases that it was made on, but only {cases} that were held out"
    return _without_a_pass(state, rules, has_oracle)


def _without_a_pass(state: State, rules: Rules, has_oracle: bool) -> tuple[Outcome, str]:
    if state.was_rejected(state.attempt):
        return "failed", "the task's hidden tests rejected the best candidate"
    if not rules.surrogate:
        return "unverified", "no suite was asked for, and no hidden tests judged the skill"
    if not state.passes_tests(state.attempt):
        return "failed", "the best candidate does not pass the suite"
    if not state.passes(state.attempt):
        failed = f": {some(tally.failed)}" if (tally := state.tally(state.attempt)) else ""
        return "failed", f"the best candidate does not pass every case{failed}"
    passed = "the cases passed" if state.cases else "the suite passed"
    if has_oracle:
        return "unverified", f"{passed}, but no oracle round was left"
    return "surrogate-only", f"{passed}, and the task has no hidden tests"


def _after_failure(state: State, rules: Rules) -> Literal["diagnose", "revise", "select"]:
    if state.revisions_spent >= rules.max_revisions:
        return "select"
    return "revise" if state.failure and state.failure.kind == "memorised" else "diagnose"


def _to_revision(state: State, rules: Rules) -> Literal["search", "revise"]:
    return "search" if state.gap is not None and rules.can_search else "revise"


def _go_back(state: State, rules: Rules) -> Literal["revise", "select"]:
    return "revise" if state.revisions_spent < rules.max_revisions else "select"
