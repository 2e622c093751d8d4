import pytest

from coevo.agent.blocks import RefusedError, fields, is_yes, refuse_for


def test_a_field_runs_on_until_the_next():
    assert fields("Cause: a\nb: c\nfix: d", ("cause", "fix")) == {"cause": "a\nb: c", "fix": "d"}


def test_a_value_may_be_marked_as_yaml_marks_a_block():
    assert fields("summary: |\n  It ran.\nnote: > 3 rows", ("summary", "note")) == {
        "summary": "It ran.",
        "note": "> 3 rows",
    }


def test_an_answer_that_is_neither_yes_nor_no_is_sent_back():
    assert [is_yes({"found": said}, "found") for said in ("Yes, two.", "None.")] == [True, False]
    with pytest.raises(RefusedError, match="`found: yes` or `found: no`"):
        is_yes({"found": "perhaps"}, "found")


def test_work_is_sent_back_with_every_objection_and_only_then():
    refuse_for(None, "")
    with pytest.raises(RefusedError, match=r"^Too long\.\nNo name\.$"):
        refuse_for("Too long.", None, "No name.")
