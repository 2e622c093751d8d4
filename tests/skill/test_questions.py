import math
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.skill.questions import OTHER, SAME, Question, Reading, likeliest


def question(*chances, result=OTHER):
    first, *others = (Reading(text="a reading", chance=chance) for chance in chances)
    return Question(
        text="Which?", readings=(first, *(o.model_copy(update={"result": result}) for o in others))
    )


@given(st.lists(st.lists(st.floats(0.01, 1), min_size=2, max_size=3), max_size=5), st.integers(1, 8))
def test_the_likeliest_choices_are_those_of_a_full_search(chances, count):
    found = likeliest([question(*each) for each in chances], count)
    assert [chance for chance, _ in found] == pytest.approx(
        sorted(map(math.prod, product(*chances)))[::-1][:count]
    )


def test_a_reading_that_changes_nothing_adds_to_the_one_followed_and_one_that_fails_is_no_choice():
    assert likeliest([question(0.25, 0.75, result=SAME), question(0.5, 0.5, result="fails")], 4) == [
        (0.5, (0, 0))
    ]
