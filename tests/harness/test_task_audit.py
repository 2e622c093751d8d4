"""`check --run` and `seal`."""

import pytest

import coevo
from coevo.files import texts_in
from coevo.harness.task_audit import audit, seal
from coevo.task.load import load_task
from tests.tiny_task import IGNORES_BRACKETS, make_task, script, skill

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")

SETTINGS = coevo.Settings(sandbox="bubblewrap", max_mutants=3)
SOLVED = {
    "solution/solve.py": script(),
    "solution/solve.sh": 'python3 "$(dirname "$0")/solve.py" numbers.txt total.txt\r\n',
}
LAX = {"tests/test_total.py": "def test_exists(): open('total.txt')"}


@pytest.mark.parametrize(("tests", "caught"), [({}, 3), (LAX, 0)])
def test_mutants_show_how_strict_the_hidden_tests_are(tmp_path, tests, caught):
    found = audit(load_task(make_task(tmp_path / "task", SOLVED | tests)), SETTINGS)
    assert (found.problems, found.mutants, found.mutants_caught) == ((), 3, caught)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "has no solution"),
        ({"solution/solve.sh": "echo 31 > total.txt"}, "the solution fails the hidden tests"),
        (SOLVED | {"solution/wrong/same/solve.sh": "echo 30 > total.txt"}, "this wrong solution passes"),
    ],
)
def test_a_fault_of_the_task_is_named(tmp_path, files, problem):
    (found,) = audit(load_task(make_task(tmp_path / "task", files)), SETTINGS).problems
    assert problem in found


def test_a_task_with_no_hidden_tests_has_only_its_sandbox_tried(cli, tmp_path):
    ran = cli("check", "--run", make_task(tmp_path / "fine", hidden=False))
    assert (ran.exit_code, "only its sandbox was tried" in ran.stdout) == (0, True)
    broken = make_task(tmp_path / "broken", {"environment/requirements.txt": "pytest<0"}, hidden=False)
    assert cli("check", "--run", broken).exit_code == 2


def test_a_sealed_task_holds_no_answer_and_still_tells_right_from_wrong(evolve, model, tmp_path):
    files = SOLVED | {"environment/numbers.txt": "7654321\n(1)\n"}
    task, sealed = make_task(tmp_path / "plain", files, hidden=False), tmp_path / "sealed"
    assert seal(load_task(task), SETTINGS, sealed) == ["total.txt"]
    assert not any("7654320" in text or "solve" in text for text in texts_in([sealed]))

    model.script(generator=[skill(IGNORES_BRACKETS), skill()])
    result = evolve(sealed, surrogate=False)
    assert [pair.oracle for pair in result.verdicts] == [False, True]


def test_outputs_that_vary_cannot_be_sealed(tmp_path):
    task = make_task(tmp_path / "task", {"solution/solve.sh": "date +%N > total.txt"}, hidden=False)
    with pytest.raises(coevo.InputError, match="differ from run to run"):
        seal(load_task(task), SETTINGS, tmp_path / "sealed")
    assert not (tmp_path / "sealed").exists()


def test_a_threshold_lets_a_partial_reward_pass_and_the_message_gives_the_reward(tmp_path, evolve, model):
    rewards = "grep -sx 30 total.txt && reward=0.8\necho ${reward:-0.1} > /logs/verifier/reward.txt\n"
    folder = make_task(tmp_path / "partial", {**SOLVED, "tests/test.sh": rewards}, hidden=False)
    (problem,) = audit(load_task(folder), SETTINGS).problems
    assert "Its reward is 0.8, and --pass-threshold is 1." in problem
    with pytest.raises(coevo.InputError, match=r"pass with no work done.*reward 0\.1"):
        evolve(folder, pass_threshold=0.1)
    result = evolve(folder, pass_threshold=0.8, max_mutants=0)
    assert (result.outcome, result.checks[-1].detail) == ("verified", "a reward of 0.8 or more passes")
