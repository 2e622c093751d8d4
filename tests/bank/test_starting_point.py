from pathlib import Path

import pytest

import coevo
from coevo.bank import add_skill, maintenance
from coevo.bank.bank import Bank
from tests import tiny_task as tiny
from tests.bank.skills import SETTINGS, as_json
from tests.engine import test_feedback as told
from tests.learning import team

PLAIN = {"environment/numbers.txt": "10\n~7\n20\n"}
"""With no brackets, so that a skill that has lost them passes all but the earlier case."""


@pytest.fixture
def stocked(finished):
    bank = Bank.open(Path("bank"), create=True)
    assert add_skill.add(bank, [finished.skill], None, SETTINGS)[0].tested
    return bank


@pytest.mark.thorough
def test_a_run_starts_from_the_skill_that_fits_and_may_not_break_its_earlier_use(
    stocked, evolve, model, tmp_path
):
    maintenance.note(stocked, "add-amounts", "Mind the tilde.")
    model.script(
        generator=[tiny.skill(tiny.IGNORES_BRACKETS), tiny.skill(then="# again")],
        tester=[tiny.STRONG_SUITE, tiny.DIAGNOSIS],
    )
    result = evolve(tiny.make_task(tmp_path / "plain", PLAIN), bank="bank", max_mutants=0)
    assert (result.outcome, result.revisions, result.lineage_oracle_calls) == ("verified", 1, 2)
    assert "An earlier use of the skill, the suite of sums, no longer works" in model.seen_by("generator")
    assert "Mind the tilde." in model.seen_by("generator")
    assert "Mind the tilde." not in model.seen_by("tester") + model.seen_by("fresh_agent")
    version = stocked.now().require("add-amounts")
    assert (version.entry.version, version.entry.how, len(version.regressions)) == (2, "refined", 2)


@pytest.mark.thorough
def test_the_repeats_of_a_batch_start_from_one_state_of_the_bank(cli, model, task):
    flags = [
        "--repeats",
        2,
        "--jobs",
        1,
        "--max-mutants",
        0,
        "--bank",
        "bank",
        "--run-dir",
        "batch",
        "--json",
    ]
    first = cli("batch", task, *flags, "--max-batch-tokens", 300)
    assert as_json(first)["outcomes"] == {"verified": 1, "capped": 1}
    assert Bank.open(Path("bank")).now().names() == ["add-amounts"]
    model.script(tester=[tiny.STRONG_SUITE])
    assert as_json(cli("batch", task, *flags))["outcomes"] == {"verified": 2}
    assert "exists already" not in model.seen_by("generator")
    assert Bank.open(Path("bank")).now().names() == ["add-amounts"]


def test_a_bank_among_the_inputs_is_refused(evolve, task):
    with pytest.raises(coevo.InputError, match="among the task's own files"):
        evolve(bank=task / "environment/bank")


def test_a_run_with_no_suite_does_not_get_past_the_regressions(stocked, evolve, model, tmp_path):
    model.script(generator=[tiny.skill(tiny.IGNORES_BRACKETS)])
    plain = tiny.make_task(tmp_path / "plain", PLAIN)
    result = evolve(plain, bank="bank", surrogate=False, max_revisions=0)
    assert (result.passed, result.banked) == (False, None)
    assert stocked.now().require("add-amounts").entry.version == 1


def test_the_gate_runs_the_regressions_that_a_run_was_not_given(stocked, finished, model, tmp_path):
    model.script(generator=[tiny.skill(tiny.IGNORES_BRACKETS)])
    chosen = {"sandbox": "bubblewrap", "search": False, "bank": "bank", "surrogate": False}
    plain = tiny.make_task(tmp_path / "plain", PLAIN)
    result = coevo.evolve(plain, coevo.Settings(**model.settings | chosen), skill=finished.skill)
    assert (result.outcome, result.banked.status) == ("verified", "candidate")
    assert "It fails the suite of sums" in result.banked.reason
    assert stocked.now().require("add-amounts").entry.version == 1


@pytest.mark.thorough
def test_feedback_gives_the_next_version_and_a_later_run_of_the_task_may_not_undo_it(
    evolve, model, cli, tmp_path
):
    task = tiny.make_task(tmp_path / "told", told.EXAMPLE, hidden=False)
    quick = {"bank": "bank", "try_description": False, "max_mutants": 0}
    first = evolve(task, **quick)
    heeding = told.heeding(retire=("test_total", "example[one]"))
    model.script(generator=[tiny.skill(told.COUNTS_ALL)], tester=[heeding, tiny.DIAGNOSIS])
    assert coevo.resume(first.run_dir, feedback=told.WORDS).banked.version == 2
    (case,) = Bank.open(Path("bank")).now().require("add-amounts").regressions.values()
    assert case.feedback == [told.WORDS]
    assert cli("check", "bank/skills/add-amounts").exit_code == 0

    model.script(fresh_agent=[tiny.done(skill="add-amounts"), tiny.USES_THE_SKILL])
    assert as_json(cli("solve", task, "--bank", "bank", "--json"))["outcome"] == "surrogate-only"
    model.script(generator=[tiny.skill()], tester=[tiny.STRONG_SUITE, tiny.DIAGNOSIS])
    assert not evolve(task, tmp_path / "again", max_revisions=0, **quick).passed


@pytest.mark.usefixtures("needs_bubblewrap")
def test_successes_and_failures_reach_the_generator_alone_each_with_its_outcome(cli, model, task, finished):
    failed = team.write_log("logs", "s", 1, tiny.INSTRUCTION, team.bash("echo 47 > total.txt"))
    for log in (failed, team.release_failure("logs", 2)):
        cli("logs", "import", log, "--bank", "labelled", "--outcome", "failure")
    sources = ("--from-trajectories", "labelled", "--from-trajectories", finished.run_dir)
    assert cli("evolve", task, *sources, "--max-mutants", 0).exit_code == 0
    told = model.seen_by("generator")
    assert told.index("Attempt 1: success") < told.index("Attempt 2: failure") < told.index("echo 47")
    assert "release notes" not in told
    assert "echo 47" not in model.seen_by("tester") + model.seen_by("fresh_agent")


@pytest.mark.usefixtures("needs_bubblewrap")
def test_attempts_with_no_outcome_are_refused_before_any_call(cli, model, task):
    ran = cli("evolve", task, "--from-trajectories", team.traffic_failure("logs", 1))
    assert (ran.exit_code, "no attempt has a known outcome" in ran.stderr, model.requests) == (2, True, [])


@pytest.mark.usefixtures("needs_bubblewrap")
def test_the_hidden_files_are_no_attempt(cli, task):
    assert "hidden files" in cli("evolve", task, "--from-trajectories", task).stderr
