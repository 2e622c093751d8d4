import pytest

from coevo_verifiers.oracle import Judgement, OracleError, settle


def judge(*rewards):
    return iter([Judgement(reward=reward, log="") for reward in rewards]).__next__


@pytest.mark.parametrize(
    ("on_result", "reward"),
    [([1], 1), ([None, 1], 1), ([None, None], 0)],
    ids=["a verdict stands", "a passing fault is tried again", "a result that breaks the tests fails"],
)
def test_settling(on_result, reward):
    assert settle(judge(*on_result), judge(0)).reward == reward


def test_tests_that_cannot_run_on_untouched_inputs_either_give_no_verdict():
    with pytest.raises(OracleError):
        settle(judge(None), judge(None))
