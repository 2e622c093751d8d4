"""The whole loop, in real sandboxes, against a scripted model."""

import json
from threading import Barrier

import pytest

from coevo.runs.folder import RunFolder
from coevo.runs.recording import record
from tests.tiny_task import (
    BODY,
    CRASHES,
    DIAGNOSIS,
    FOUND_NONE,
    IGNORES_BOTH,
    IGNORES_BRACKETS,
    RIGHT,
    STRONG_SUITE,
    USES_THE_SKILL,
    WEAK_SUITE,
    bash,
    block,
    deeper,
    done,
    hand_in,
    make_task,
    skill,
    suite,
)


def frozen_script(result):
    return (result.skill / "scripts/add.py").read_text()


@pytest.mark.thorough
def test_a_right_first_draft_is_verified_with_one_reply_from_each_role(evolve, model):
    result = evolve()
    assert (result.outcome, result.revisions, result.oracle_calls, result.rehearsed) == (
        "verified",
        0,
        1,
        True,
    )
    assert sorted(request.role for request in model.requests) == ["fresh_agent", "generator", "tester"]
    assert (result.run_dir / "outputs/app/total.txt").read_text() == "30\n"


@pytest.mark.thorough
def test_the_draft_and_the_first_suite_are_written_side_by_side(evolve, model):
    both_asked = Barrier(2, timeout=60)

    def once_both_are_asked(reply):
        return lambda _: (both_asked.wait(), reply)[1]

    model.script(generator=[once_both_are_asked(skill())], tester=[once_both_are_asked(STRONG_SUITE)])
    assert evolve(model_attempts=1).outcome == "verified"


def test_a_task_without_hidden_tests_ends_surrogate_only(evolve, tmp_path):
    result = evolve(make_task(tmp_path / "open", hidden=False))
    assert (result.outcome, result.oracle_calls, result.passed) == ("surrogate-only", 0, True)


def test_a_failed_check_is_diagnosed_and_repaired_and_the_run_folder_tells_the_story(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS), skill(RIGHT)])
    result = evolve()
    assert (result.outcome, result.revisions, result.oracle_calls) == ("verified", 1, 1)
    told = model.asked("generator")[1].prompt
    assert "the total is wrong" in told
    assert "a rule of the task is ignored" in told
    run = result.run_dir
    assert IGNORES_BRACKETS in (run / "candidates/1/skill/scripts/add.py").read_text()
    assert "def test_total" in (run / "suites/1/test_sum.py").read_text()
    assert "apply each rule" in (run / "diagnoses/1.md").read_text()
    assert RIGHT in (run / "transcripts/generator-1.md").read_text()


@pytest.mark.thorough
def test_conversations_only_append(evolve, model):
    model.script(generator=[bash("ls"), skill(IGNORES_BRACKETS), skill(RIGHT)])
    evolve()
    first, second, third = (request.messages for request in model.asked("generator"))
    assert (second[: len(first)], third[: len(second)]) == (first, second)


@pytest.mark.thorough
def test_a_crash_goes_to_the_generator_without_a_diagnosis(evolve, model):
    model.script(generator=[skill(CRASHES), skill(RIGHT)])
    assert evolve().outcome == "verified"
    assert "invalid literal" in model.asked("generator")[1].prompt
    assert len(model.asked("tester")) == 1


@pytest.mark.thorough
def test_outputs_that_the_generator_made_by_hand_do_not_count(evolve, model):
    idle = block("SKILL.md", BODY) + block("scripts/add.py", "pass") + bash("echo 30 > total.txt") + hand_in()
    model.script(generator=[idle])
    result = evolve(max_revisions=0)
    assert (result.outcome, result.tests_passed, result.oracle_calls) == ("failed", 0, 1)


@pytest.mark.thorough
def test_the_tester_cannot_loosen_a_locked_suite(evolve, model):
    loosen = block("test_sum.py", "def test_total(): pass") + DIAGNOSIS
    model.script(generator=[skill(IGNORES_BRACKETS)], tester=[STRONG_SUITE, loosen])
    result = evolve(max_revisions=1)
    assert (result.outcome, result.tests_passed) == ("failed", 0)


@pytest.mark.thorough
def test_the_same_failure_twice_is_redrawn_without_the_old_code(evolve, model):
    again = skill(IGNORES_BRACKETS, then="# second try")
    model.script(generator=[skill(IGNORES_BRACKETS), again, bash("ls -A /skill | wc -l"), skill(RIGHT)])
    assert evolve().outcome == "verified"
    redraw, listing = model.asked("generator")[2:]
    assert "the total is wrong" in redraw.prompt
    assert IGNORES_BRACKETS not in json.dumps(redraw.messages, ensure_ascii=False).replace('\\"', '"')
    assert listing.prompt.endswith("\n0")


def test_a_rejection_deepens_the_suite_which_then_guides_the_repair(evolve, model):
    model.script(
        generator=[skill(IGNORES_BRACKETS), skill(RIGHT)],
        tester=[WEAK_SUITE, deeper(brackets=f"total == {RIGHT}, 'brackets are negative'"), DIAGNOSIS],
    )
    result = evolve()
    assert (result.outcome, result.oracle_calls, result.tests_total) == ("verified", 2, 2)
    assert "brackets are negative" in model.asked("generator")[1].prompt


@pytest.mark.thorough
def test_if_the_tester_finds_nothing_the_generator_gets_the_one_bit(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS), skill(RIGHT)], tester=[WEAK_SUITE, FOUND_NONE])
    result = evolve()
    assert (result.outcome, result.tests_total) == ("verified", 1)
    assert "rejected the skill's outputs, and gave no reason" in model.asked("generator")[1].prompt


@pytest.mark.thorough
def test_rejected_outputs_never_go_to_the_oracle_again(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS)], tester=[WEAK_SUITE, FOUND_NONE])
    result = evolve(max_revisions=4)
    assert (result.outcome, result.oracle_calls, result.revisions) == ("failed", 1, 4)


@pytest.mark.thorough
def test_a_failed_rehearsal_is_a_fault_of_the_instructions_and_spends_no_oracle_call(evolve, model):
    model.script(
        generator=[skill(), skill(body=BODY + "\nDo not add by hand.")],
        fresh_agent=[bash("echo 47 > total.txt") + done(summary="added by hand"), USES_THE_SKILL],
    )
    result = evolve()
    assert (result.outcome, result.revisions, result.oracle_calls) == ("verified", 1, 1)
    assert all(said in model.asked("generator")[1].prompt for said in ("added by hand", "went its own way"))
    assert (result.rehearsal.model, result.rehearsal.use) == ("openai/fresh_agent", "followed")
    assert len(model.asked("fresh_agent")[1].messages) == 2


@pytest.mark.thorough
@pytest.mark.parametrize(("judged", "outcome"), [("trial", "failed"), ("rehearsal", "verified")])
def test_an_agent_that_works_around_a_broken_script_counts_only_if_asked(evolve, model, judged, outcome):
    model.script(
        generator=[skill(IGNORES_BRACKETS)],
        tester=[WEAK_SUITE],
        fresh_agent=[bash("echo 30 > total.txt") + done(summary="did it by hand")],
    )
    assert evolve(oracle_on=judged, max_oracle_rounds=1).outcome == outcome


def test_a_skill_that_is_procedure_alone_is_applied_by_a_fresh_agent(evolve, model):
    model.script(
        generator=[block("SKILL.md", BODY) + hand_in("none")],
        fresh_agent=[bash("echo 30 > total.txt") + done(summary="followed the steps")],
    )
    result = evolve()
    assert (result.outcome, len(model.asked("fresh_agent"))) == ("verified", 1)
    assert any("not probed on other inputs" in note for note in result.notes)


@pytest.mark.thorough
def test_the_best_candidate_is_frozen_and_not_the_last(evolve, model):
    two = suite(struck_out=f"total < {IGNORES_BOTH}", brackets=f"total == {RIGHT}")
    model.script(generator=[skill(IGNORES_BRACKETS), skill(IGNORES_BOTH)], tester=[two, DIAGNOSIS])
    result = evolve(max_revisions=1)
    assert (result.outcome, result.tests_passed, result.tests_total) == ("failed", 1, 2)
    assert IGNORES_BRACKETS in frozen_script(result)


@pytest.mark.parametrize(
    ("tests", "objection"),
    [
        ("def test_nothing(): assert True", "checks nothing"),
        ("import pytest\ndef test_later(): pytest.skip()", "never counts as a pass"),
        ("TOTAL = open('total.txt').read()", "could not be collected"),
        ("", "no test was found"),
    ],
)
def test_without_a_usable_suite_the_run_is_unverified(evolve, model, tests, objection):
    model.script(tester=[block("test_sum.py", tests) + done(summary="")])
    result = evolve(max_turns=2)
    assert (result.outcome, result.passed, result.oracle_calls) == ("unverified", False, 0)
    assert objection in model.asked("tester")[1].prompt


def test_a_generator_that_never_follows_the_format_ends_the_run_with_no_skill(evolve, model):
    model.script(generator=["I would add the numbers up."])
    result = evolve(max_revisions=1)
    assert (result.outcome, result.skill) == ("unverified", None)
    assert len(model.asked("generator")) == 8


@pytest.mark.thorough
def test_a_right_draft_that_a_wrong_suite_turned_down_is_reconsidered(evolve, model):
    misread = suite(misread=f"total == {IGNORES_BRACKETS}", sound=f"total in ({RIGHT}, {IGNORES_BRACKETS})")
    model.script(generator=[skill(RIGHT), skill(IGNORES_BRACKETS)], tester=[misread, DIAGNOSIS, FOUND_NONE])
    result = evolve(max_mutants=0)
    assert (result.outcome, result.candidate, result.oracle_calls) == ("verified", 1, 2)
    assert (result.tests_passed, result.tests_total, len(model.asked("generator"))) == (1, 1, 2)
    assert RIGHT in frozen_script(result)


@pytest.mark.thorough
@pytest.mark.parametrize(("rounds", "judged"), [(3, [2, 1, 3]), (2, [2, 3])])
def test_reconsidering_a_wrong_draft_costs_a_round_but_never_the_last(evolve, model, rounds, judged):
    drafts = [skill(total) for total in (IGNORES_BOTH, IGNORES_BRACKETS, RIGHT)]
    model.script(generator=drafts, tester=[WEAK_SUITE, DIAGNOSIS, FOUND_NONE])
    result = evolve(max_mutants=0, max_oracle_rounds=rounds)
    assert (result.outcome, [verdict.candidate for verdict in result.verdicts]) == ("verified", judged)


def test_the_first_prompt_shows_small_files_whole_and_no_binary_and_offers_packages(evolve, model, tmp_path):
    files = {
        "environment/short.csv": "".join(f"row {number}\n" for number in range(40)),
        "environment/long.csv": "".join(f"line {number}\n" for number in range(400)),
        "environment/scan.pdf": b"%PDF-1.4\nstream\nx\x9c\xed\x02squeezed\nendstream\n",
    }
    evolve(make_task(tmp_path / "mixed", files), one_pass=True)
    (prompt,) = (request.prompt for request in model.requests)
    assert [words in prompt for words in ("row 39", "line 11", "line 12", "squeezed")] == [
        True,
        True,
        False,
        False,
    ]
    assert "name it in /skill/requirements.txt" in prompt


@pytest.mark.thorough
def test_a_slow_suite_gets_fewer_mutants_and_a_replay_gets_as_many(evolve, tmp_path, monkeypatch):
    monkeypatch.setattr("coevo.engine.steps.hardening._FEWEST", 2)
    with monkeypatch.context() as slow:
        slow.setattr("coevo.engine.steps.hardening.BUDGET_SECONDS", 0)
        record(RunFolder((first := evolve()).run_dir), tmp_path / "recording")
    replayed = evolve(run_dir=tmp_path / "again", replay=tmp_path / "recording")
    assert first.mutants_caught == replayed.mutants_caught == 2
