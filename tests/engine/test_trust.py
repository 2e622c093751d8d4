"""Suites that cannot be trusted, and skills that only remember: each in the whole loop."""

import json

import pytest

from tests.tiny_task import (
    DIAGNOSIS,
    FOUND_NONE,
    HIDDEN_TEST,
    IGNORES_BRACKETS,
    RIGHT,
    STRONG_SUITE,
    WEAK_SUITE,
    block,
    deeper,
    done,
    make_task,
    pytest_file,
    skill,
    suite,
)

BASIS = '    """Basis: instruction: write the total to total.txt"""\n'
EXISTS_ONLY = block("test_sum.py", f"def test_exists():\n{BASIS}    open('total.txt')") + done(summary="")
ADDS_A_SOUND_TEST = block("test_more.py", pytest_file(sound=f"total == {RIGHT}")) + done(summary="")
ADDS_NOTHING = done(summary="nothing to add")
APPEAL = done(appeal="test_invented", argument="Nothing in the task gives 31.")
OVERTURNS = done(ruling="wrong", tests="test_invented", reason="the amounts come to another total")
EXAMPLE = {"examples/small/input/numbers.txt": "9\n(2)\n", "examples/small/expected/total.txt": "7\n"}


def retired(result):
    return set(json.loads((result.skill.with_suffix(".evidence") / "suite/retired.json").read_text()))


def beside_a_sound_test(source):
    return block("test_other.py", source) + STRONG_SUITE


@pytest.mark.thorough
def test_a_test_that_cannot_fail_is_retired(evolve, model):
    model.script(tester=[beside_a_sound_test(f"def test_idle():\n{BASIS}    assert True"), ADDS_NOTHING])
    result = evolve()
    assert (result.outcome, result.tests_total) == ("verified", 1)
    assert retired(result) == {"test_other.py::test_idle"}


@pytest.mark.thorough
def test_a_flaky_test_is_retired(evolve, model):
    # Process ids count up, so this coin never falls the same way twice running.
    flaky = f"""import os
def test_flaky():
{BASIS}    open('total.txt')
    assert os.getpid() % 2
"""
    model.script(tester=[beside_a_sound_test(flaky), ADDS_NOTHING])
    result = evolve()
    assert (result.outcome, result.revisions) == ("verified", 0)
    assert retired(result) == {"test_other.py::test_flaky"}


def test_an_exists_only_suite_is_hardened_and_then_finds_the_fault(evolve, model):
    model.script(
        generator=[skill(IGNORES_BRACKETS), skill()], tester=[EXISTS_ONLY, ADDS_A_SOUND_TEST, DIAGNOSIS]
    )
    result = evolve()
    assert (result.outcome, result.revisions, result.oracle_calls) == ("verified", 1, 1)
    assert result.mutants_caught == result.mutants_total > 0
    assert "1. /app/total.txt" in model.asked("tester")[1].prompt


@pytest.mark.thorough
def test_an_exists_only_suite_that_is_not_mended_never_passes(evolve, model):
    model.script(tester=[EXISTS_ONLY, done(summary="", also_right="\n1, 2, 3, 4, 5, 6, 7, 8, 9: all fine")])
    result = evolve(max_turns=1)
    assert (result.outcome, result.oracle_calls) == ("unverified", 0)
    assert "noticed no change" in result.reason


def test_an_invented_value_is_overturned_by_a_referee_who_does_not_see_the_skill(evolve, model):
    model.script(
        generator=[skill(then="# MARKER"), APPEAL],
        tester=[suite(invented="total == 31"), DIAGNOSIS, ADDS_A_SOUND_TEST],
        referee=[block("bash", "grep -rs MARKER /app /suite /skill /coevo/skills; ls /suite"), OVERTURNS],
    )
    result = evolve()
    assert (result.outcome, result.appeals, result.tests_total) == ("verified", 1, 1)
    assert retired(result) == {"test_sum.py::test_invented"}
    assert "MARKER" not in model.seen_by("referee")
    record = json.loads((result.run_dir / "appeals/1.json").read_text())
    assert (record["brought_by"], record["ruling"]) == ("generator", "overturned")


@pytest.mark.thorough
def test_a_test_that_is_upheld_stays_and_appeals_are_capped(evolve, model):
    model.script(
        generator=[skill(IGNORES_BRACKETS), APPEAL, APPEAL, skill()],
        tester=[suite(invented=f"total == {RIGHT}"), DIAGNOSIS],
        referee=[done(ruling="right", reason="brackets are negative")],
    )
    result = evolve(max_appeals=1)
    assert (result.outcome, result.appeals, len(model.asked("referee"))) == ("verified", 1, 1)
    lost, refused = (request.prompt for request in model.asked("generator")[2:])
    assert "brackets are negative" in lost
    assert "No test can be contested" in refused


@pytest.mark.thorough
def test_a_provisional_test_that_no_referee_can_settle_is_put_to_the_oracle(evolve, model):
    model.script(
        generator=[skill(IGNORES_BRACKETS), skill(), APPEAL],
        tester=[WEAK_SUITE, deeper(invented="total == 31"), DIAGNOSIS],
        referee=[done(ruling="undecided", reason="the task is silent")],
    )
    result = evolve()
    assert (result.outcome, result.oracle_calls) == ("verified", 2)
    assert retired(result) == {"test_deeper.py::test_invented"}


@pytest.mark.thorough
def test_not_the_rejected_value_is_no_test(evolve, model):
    model.script(
        generator=[skill(IGNORES_BRACKETS), skill()],
        tester=[WEAK_SUITE, deeper(other="total != 40"), FOUND_NONE],
    )
    assert evolve().tests_total == 1
    assert "not which value must not" in model.asked("tester")[2].prompt


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("tests", "objection"),
    [
        (STRONG_SUITE.replace("Add up the amounts", "Round the amounts"), "the task does not say"),
        (STRONG_SUITE.replace("Basis: ", ""), "no `Basis"),
        (STRONG_SUITE.replace("instruction:", "anchor: S12345"), "must cite a passage"),
        (suite(total="total == 30"), "'small' is right by definition"),
    ],
)
def test_a_suite_is_sent_back_before_it_is_locked(evolve, model, tmp_path, tests, objection):
    model.script(tester=[tests.replace('numbers.txt"""', '"""')])
    assert evolve(make_task(tmp_path / "shown", EXAMPLE), max_turns=2).outcome == "unverified"
    assert objection in model.asked("tester")[1].prompt


@pytest.mark.thorough
def test_an_example_fails_with_a_diff_and_cannot_be_appealed(evolve, model, tmp_path):
    model.script(
        generator=[skill(IGNORES_BRACKETS), done(appeal="example[small]", argument="It is wrong."), skill()],
        tester=[WEAK_SUITE, DIAGNOSIS],
    )
    result = evolve(make_task(tmp_path / "shown", EXAMPLE))
    assert (result.outcome, result.appeals, result.oracle_calls) == ("verified", 0, 1)
    told, refused = (request.prompt for request in model.asked("generator")[1:])
    assert {"-7", "+11"} <= set(told.split())
    assert "No test can be contested" in refused


@pytest.mark.thorough
def test_a_property_fails_on_its_smallest_input_and_the_tester_sees_no_traceback(evolve, model):
    any_amount = f"""from hypothesis import given, strategies as st
@given(st.integers(0, 1000))
def test_one_amount(run_skill, amount):
{BASIS}    assert int((run_skill({{"numbers.txt": str(amount)}}) / "total.txt").read_text()) == amount
"""
    model.script(
        generator=[skill(then="assert int(lines[0]) < 100, 'MARKER'"), skill()],
        tester=[beside_a_sound_test(any_amount), DIAGNOSIS],
    )
    assert evolve().outcome == "verified"
    assert "numbers.txt: '100'" in model.asked("generator")[1].prompt
    assert "MARKER" in model.asked("generator")[1].prompt
    assert "MARKER" not in model.seen_by("tester")


@pytest.mark.thorough
def test_the_outputs_of_another_input_can_be_used_as_a_path(evolve, model):
    as_a_path = f"""from pathlib import Path
def test_two_amounts(run_skill):
{BASIS}    assert int(Path(run_skill({{"numbers.txt": "4\\n5"}}), "total.txt").read_text()) == 9
"""
    model.script(tester=[beside_a_sound_test(as_a_path)])
    result = evolve()
    assert (result.outcome, result.revisions) == ("verified", 0)


@pytest.mark.thorough
def test_a_skill_that_ignores_its_inputs_is_sent_back(evolve, model):
    model.script(generator=[skill("30"), skill()])
    result = evolve()
    assert (result.outcome, result.revisions, result.oracle_calls) == ("verified", 1, 1)
    assert "the outputs were the same" in model.asked("generator")[1].prompt


@pytest.mark.thorough
def test_a_strict_skill_that_shrugs_off_repeats_and_order_is_not_taken_to_ignore_its_inputs(evolve, model):
    strict = 'assert set(lines) == {"10", "~7", "25", "(5)"}, "an unknown amount"'
    model.script(generator=[skill(RIGHT.replace("in lines", "in set(lines)"), then=strict)])
    result = evolve()
    assert (result.outcome, result.revisions) == ("verified", 0)


def test_a_skill_that_holds_the_results_never_passes(evolve, model, tmp_path):
    task = make_task(tmp_path / "large", {"environment/numbers.txt": "48211\n(7)\n"}, hidden=False)
    model.script(generator=[skill(blocks=block("assets/total.txt", "48204"))])
    result = evolve(task, max_revisions=1)
    assert result.outcome == "failed"
    assert "`assets/total.txt` holds a copy" in model.asked("generator")[1].prompt


def test_hidden_instances_run_after_the_freeze_and_a_failure_is_labelled(evolve, model, tmp_path):
    instances = {}
    for name, numbers, total in [("whole", "1\n2\n", "3"), ("cents", "1.5\n2\n", "3.5")]:
        instances[f"instances/{name}/environment/numbers.txt"] = numbers
        instances[f"instances/{name}/tests/test_total.py"] = HIDDEN_TEST.replace("30", total)
    result = evolve(make_task(tmp_path / "general", instances), one_pass=True)
    assert (result.outcome, result.instances_passed, result.instances_total) == ("verified", 1, 2)
    assert "The skill does not generalise: it failed on the hidden inputs cents." in result.notes


def test_without_a_surrogate_only_the_oracle_guides_the_loop(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS), skill()])
    result = evolve(surrogate=False)
    assert (result.outcome, result.oracle_calls) == ("verified", 2)
    assert {request.role for request in model.requests} == {"generator"}
