"""Whatever the roles and the oracle answer, a run ends within its budgets and tells the truth."""

import subprocess
import sys
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from coevo.engine import routes
from coevo.engine.state import Attempt, Failure, Score, State
from coevo.files import read_tree
from coevo_verifiers.receipt import Receipt
from tests.scripted_model import CutOff
from tests.tiny_task import (
    CRASHES,
    HIDDEN_TEST,
    IGNORES_BOTH,
    IGNORES_BRACKETS,
    NUMBERS,
    RIGHT,
    USES_THE_SKILL,
    bash,
    block,
    done,
    make_task,
    pytest_file,
    skill,
)

NOISE = ["Let me think.", CutOff("```bash"), bash("false")]
DRAFTS = [skill(total) for total in (RIGHT, IGNORES_BRACKETS, IGNORES_BOTH, CRASHES)]
CHECKS = ["total > 0", "total < 45", "total == 30", "total == 40"]
KINDS = ["bug", "bug", "wrong_test"]
ALL_TESTS = ", ".join(f"test_check_{number}" for number in range(6))
APPEAL = done(appeal=ALL_TESTS, argument="They are wrong.")
RULINGS = [done(ruling=ruling, tests=ALL_TESTS, reason="so") for ruling in ("right", "wrong", "undecided")]
REHEARSALS = [USES_THE_SKILL, USES_THE_SKILL, done(summary="did nothing")]


def reply_of_tester(number, check, found, kind):
    """A reply that fits any of the tester's steps."""
    tests = block(f"test_{number}.py", pytest_file(**{f"check_{number}": check}))
    return tests + done(kind=kind, cause="unknown", fix="try again", tests=ALL_TESTS, found=found)


def some(replies, weight=3):
    return st.lists(st.sampled_from(replies * weight + NOISE), min_size=3, max_size=6)


@pytest.mark.thorough
@settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(
    generator=some([*DRAFTS, APPEAL]),
    referee=some(RULINGS),
    tester=st.lists(
        st.tuples(st.sampled_from(CHECKS), st.sampled_from(["yes", "no"]), st.sampled_from(KINDS)),
        min_size=3,
        max_size=6,
    ),
    fresh_agent=some(REHEARSALS, weight=6),
    accepted=st.sampled_from(["30", "40", "nothing", None]),
    revisions=st.integers(0, 3),
    rounds=st.integers(1, 2),
)
def test_any_run_ends_within_its_budgets_with_a_true_outcome(
    evolve, model, tmp_path_factory, generator, tester, referee, fresh_agent, accepted, revisions, rounds
):
    folder, numbers = tmp_path_factory.mktemp("example"), count()
    hidden = {"tests/test_total.py": accepted and HIDDEN_TEST.replace("30", accepted)}
    model.script(
        generator=generator,
        tester=[reply_of_tester(next(numbers), *choice) for choice in tester],
        referee=referee,
        fresh_agent=fresh_agent,
    )
    result = evolve(
        make_task(folder / "task", hidden),
        folder / "run",
        max_revisions=revisions,
        max_oracle_rounds=rounds,
        max_turns=2,
        max_appeals=1,
        max_mutants=4,
    )

    assert result.revisions <= revisions
    assert result.appeals <= 1
    assert len(list(folder.glob("run/candidates/*"))) <= revisions + 1
    assert len(list(folder.glob("run/oracle/round-*"))) == result.oracle_calls <= rounds
    if result.outcome == "unverified":
        return
    total = total_by(result.skill, folder)
    suite_passes = passes(read_tree(result.skill.with_suffix(".evidence") / "suite"), total)
    assert {
        "verified": total == accepted,
        "surrogate-only": accepted is None and suite_passes,
        "failed": not suite_passes or accepted not in (None, total),
    }[result.outcome]


def total_by(frozen, folder):
    """Found out here, by other means than coevo's."""
    (folder / "numbers.txt").write_text(NUMBERS)
    command = [sys.executable, frozen / "scripts/add.py", "numbers.txt", "/dev/stdout"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout.strip()


def passes(suite, total):
    retired = suite["retired.json"].text if "retired.json" in suite else ""
    standing = [file.text for name, file in suite.items() if name not in retired]
    checks = [check for check in CHECKS if any(check in text for text in standing)]
    return bool(total) and all(eval(check, {"total": int(total)}) for check in checks)


ATTEMPTS = st.builds(
    Attempt,
    number=st.just(1),
    digest=st.just("skill"),
    scripted=st.booleans(),
    outputs=st.sampled_from([None, "a", "b"]),
    score=st.none() | st.builds(Score, st.integers(1, 2), st.integers(0, 2), st.just(2), st.booleans()),
    receipt=st.none() | st.builds(Receipt, mac=st.just("")),
)
STATES = st.builds(
    State,
    attempts=st.lists(ATTEMPTS, min_size=1, max_size=3).map(tuple),
    suite=st.integers(0, 2),
    unfit=st.sampled_from([None, None, "it is blind"]),
    failure=st.none() | st.builds(Failure),
    unsettled=st.booleans(),
    revisions=st.integers(0, 3),
)
RULES = st.builds(
    routes.Rules,
    st.integers(0, 3),
    st.integers(0, 2),
    st.booleans(),
    st.booleans(),
    weighs_questions=st.booleans(),
    baseline=st.booleans(),
)


@given(STATES, RULES)
def test_from_any_state_no_route_goes_back_once_the_revisions_are_spent(state, rules):
    forks = [
        routes.after_rivals,
        routes.after_weighing,
        routes.after_switching,
        routes.after_trial,
        routes.after_check,
        routes.after_hardening,
        routes.after_appeal,
    ]
    forks += [routes.after_rehearsal, routes.after_oracle]
    goes_back = {route(state, rules) for route in forks} & {"diagnose", "revise", "escalate"}
    assert state.revisions < rules.max_revisions or not goes_back


@given(STATES, RULES, st.booleans())
def test_in_any_state_a_pass_rests_on_a_receipt_or_on_a_fit_suite(state, rules, has_oracle):
    outcome, _ = routes.outcome(state, rules, has_oracle)
    if outcome == "verified":
        assert state.attempt.receipt.passed
    if outcome == "surrogate-only":
        assert (state.attempt.score.passed, state.attempt.score.suite) == (True, state.suite)
        assert (has_oracle, state.unfit) == (False, None)
