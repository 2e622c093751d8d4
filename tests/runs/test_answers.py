import pytest

from coevo.runs.answers import meaning
from coevo.skill.questions import Question, Reading

QUESTION = Question(text="Who wins a tie?", readings=(Reading(text="The first"), Reading(text="The last")))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((letter, "The last") for letter in ("b", " B ", "b)", "(b)", "b.")),
        *((stray, None) for stray in ("", " ", "c", "(z)", "2")),
        ("the\r\nyounger  one", "the younger one"),
        ("否", "否"),
    ],
)
def test_an_answer_is_a_letter_as_people_type_it_or_words(typed, meant):
    assert meaning(QUESTION, typed) == meant
