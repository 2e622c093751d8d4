import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.evaluation.records import RolloutResult
from coevo.evaluation.scores import difference
from coevo.runs.scores import ENOUGH_TASKS

OUTCOMES = {"+": "passed", "-": "failed", "?": "error"}


def trials(*tasks):
    return [
        RolloutResult(
            task=f"t{task}", instance=None, model="m", arm="a", repeat=repeat, outcome=OUTCOMES[sign]
        )
        for task, signs in enumerate(tasks)
        for repeat, sign in enumerate(signs)
    ]


@pytest.mark.parametrize(
    ("arm", "baseline", "mean", "p_value", "verdict"),
    [
        ("++++++", "------", 1, 1 / 32, "helps"),
        ("------++", "++++++++", -0.75, 1 / 32, "harms"),
        ("+++", "---", 1, 1 / 4, "no clear difference"),
        ("+-+-", "+-+-", 0, 1, "no clear difference"),
        ("+?-", "--?", 1, 1, "no clear difference"),
    ],
)
def test_a_verdict_needs_enough_pairs_that_differ(arm, baseline, mean, p_value, verdict):
    found = difference(trials(arm), trials(baseline))
    assert (found.mean, found.p_value, found.verdict) == (mean, pytest.approx(p_value), verdict)


def test_no_pair_is_no_difference_at_all():
    assert difference(trials("+?"), trials("?-")) is None


def test_many_repeats_of_one_task_do_not_speak_for_a_suite():
    same = ["+"] * (ENOUGH_TASKS - 2)
    found = difference(trials("+" * 20, "-", *same), trials("-" * 20, "+", *same))
    assert (found.resampled, found.mean, found.worse) == ("tasks", 0, ("t1",))
    assert found.interval[0] < 0 < found.interval[1]


@pytest.mark.thorough
@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from("+-"), st.sampled_from("+-")), min_size=2, max_size=20))
def test_swapping_the_arms_mirrors_the_difference_and_the_interval_holds_it(pairs):
    one, other = (trials(signs) for signs in zip(*pairs, strict=True))
    forth, back = difference(one, other), difference(other, one)
    assert (forth.mean, forth.p_value) == pytest.approx((-back.mean, back.p_value))
    assert forth.interval[0] <= forth.mean <= forth.interval[1]
