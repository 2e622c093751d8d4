import pytest

from tests import tiny_task as tiny
from tests.learning import team

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")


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


def test_attempts_with_no_outcome_are_refused_before_any_call(cli, model, task):
    ran = cli("evolve", task, "--from-trajectories", team.traffic_failure("logs", 1))
    assert (ran.exit_code, "no attempt has a known outcome" in ran.stderr, model.requests) == (2, True, [])


def test_the_hidden_files_are_no_attempt(cli, task):
    assert "hidden files" in cli("evolve", task, "--from-trajectories", task).stderr
