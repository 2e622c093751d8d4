import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.agent.blocks import RefusedError
from coevo.files import File
from coevo.roles.questions import questions_in, without_tests


@pytest.mark.parametrize(
    "text",
    [
        "- Who wins a tie?\n  - 75% The first\n  - 25% The last: `--ties 'the last'`",
        "1. Who wins\n a tie?\n* (75%) The first: `--ties first`\n\n* 25 %: The last (`--ties 'the last'`).",
        "Who wins a tie?\n60% The first\n20% The last `--ties 'the last'`\n",
    ],
)
def test_questions_are_read_as_models_write_them(text):
    (question,) = questions_in(text)
    assert question.text == "Who wins a tie?"
    assert [(each.text, each.chance, each.options) for each in question.readings] == [
        ("The first", 0.75, ()),
        ("The last", 0.25, ("--ties", "the last")),
    ]
    assert questions_in(question.as_handed_in()) == (question,)


@pytest.mark.parametrize("text", ["", "none", "- None.", "`none`"])
def test_there_may_be_none(text):
    assert questions_in(text) == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- Who wins?\n  - 100% The first", "needs 2 to 5 readings"),
        ("- 50% The first", "Write each question"),
        ("- Who?\n - 50% A\n - 50% B: `--who 'b`", "cannot be read"),
        ("- Who?\n - 50% A\n - 50% B\n" * 13, "at most 12"),
    ],
)
def test_a_list_that_cannot_be_used_is_sent_back_with_the_cause(text, cause):
    with pytest.raises(RefusedError, match=cause):
        questions_in(text)


@given(st.lists(st.integers(0, 100), min_size=2, max_size=5))
def test_chances_come_to_one_and_none_is_nil(percents):
    (question,) = questions_in("- Which?\n" + "".join(f"  - {percent}% This\n" for percent in percents))
    chances = [reading.chance for reading in question.readings]
    assert sum(chances) == pytest.approx(1)
    assert min(chances) > 0


def test_the_testers_questions_lose_its_code_and_keep_the_tasks_own_names():
    suite = {"test_a.py": File(b"def test_ties():\n    assert winner == min(rows)\n    row['run_id']\n")}
    asked = questions_in("- By run_id, as in test_ties?\n - 50% assert winner == min(rows)\n - 50% No: `--x`")
    (question,) = without_tests(asked, suite, public="The column run_id")
    assert question.as_handed_in() == "- By run_id, as in ...?\n  - 50% ...\n  - 50% No"
