from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.evaluation.records import RolloutResult
from coevo.evaluation.scores import difference
from coevo.runs.scores import ENOUGH_TASKS, ONE_SIDED_ALPHA, chance_of_losses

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


def test_checks_that_are_lost_count_whatever_is_gained_elsewhere():
    lost, gained = ([[True]] * 3, [[False]] * 3), ([[False]] * 3, [[True]] * 3)
    assert chance_of_losses([lost]) == pytest.approx(1 / 20, abs=0.01)
    assert chance_of_losses([lost, lost, lost, gained]) < ONE_SIDED_ALPHA
    assert chance_of_losses([gained, gained]) == 1


def test_noise_alone_seldom_counts_as_a_loss():
    random = Random(0)

    def case():
        rates = [random.choice([0.2, 0.5, 0.8, 1]) for _ in range(4)]
        return [[[random.random() < rate for rate in rates] for _ in range(3)] for _ in range(2)]

    assert sum(chance_of_losses([case() for _ in range(4)]) < ONE_SIDED_ALPHA for _ in range(200)) <= 10
