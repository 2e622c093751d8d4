"""An infrastructure error is never a verdict, and is found before any model is paid."""

import pytest

from coevo import InputError, UnavailableError
from tests.tiny_task import make_task

WRITES_ZERO = "echo 0 > /logs/verifier/reward.txt\n"


@pytest.mark.parametrize(
    ("files", "error", "cause"),
    [
        ({"tests/test_total.py": "def test_nothing(): pass"}, InputError, "pass with no work done"),
        ({"tests/test_total.py": "def test_broken(:"}, InputError, "syntax error"),
        ({"tests/test_total.py": "import absent_module"}, InputError, "tests/requirements.txt"),
        ({"tests/test.sh": "exit 0"}, UnavailableError, "no readable reward"),
        ({"tests/test.sh": "uvx pytest\n" + WRITES_ZERO}, UnavailableError, "could not set itself up"),
    ],
)
def test_hidden_tests_that_cannot_judge_stop_the_run_before_any_call(
    evolve, model, tmp_path, files, error, cause
):
    with pytest.raises(error, match=cause):
        evolve(make_task(tmp_path / "broken", files))
    assert not model.requests


def test_a_refused_task_leaves_the_users_own_run_folder_empty_and_in_place(evolve, tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(InputError):
        evolve(
            make_task(tmp_path / "broken", {"tests/test_total.py": "def test_x(): pass"}), tmp_path / "mine"
        )
    assert list((tmp_path / "mine").iterdir()) == []


def test_a_partial_reward_fails_whatever_the_exit_status(evolve, tmp_path):
    script = "echo 0.9 > /logs/verifier/reward.txt\r\nexit 0\r\n"
    result = evolve(make_task(tmp_path / "partial", {"tests/test.sh": script}), max_revisions=0)
    assert (result.outcome, result.oracle_calls) == ("failed", 1)


def test_without_a_sandbox_tests_that_name_its_paths_are_refused(evolve, tmp_path):
    with pytest.raises(InputError, match="--sandbox none"):
        evolve(make_task(tmp_path / "paths", {"tests/test.sh": WRITES_ZERO}), sandbox="none")
