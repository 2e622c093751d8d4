import pytest

from coevo_verifiers.receipt import Receipt


def test_the_hash_binds_skill_oracle_and_verdict_and_has_one_size():
    base = {"skill": "a", "oracle": "b", "passed": False}
    others = [{}, {"skill": "c" * 99}, {"oracle": "c"}, {"passed": True}]
    macs = {Receipt.issue(**base | other).mac for other in others}
    assert len(macs) == len(others)
    assert set(map(len, macs)) == {64}


@pytest.mark.parametrize("edit", [{"passed": True}, {"oracle": "c"}, {"mac": "0" * 64}])
def test_a_receipt_holds_only_unedited_and_for_its_own_skill(edit):
    receipt = Receipt.issue(skill="a", oracle="b", passed=False)
    assert receipt.holds_for("a")
    assert not receipt.holds_for("other")
    assert not receipt.model_copy(update=edit).holds_for("a")


def test_a_receipt_of_format_1_opens_whole_and_is_not_refused():
    stored = {"passed": True, "mac": "5e" * 32}
    receipt = Receipt.model_validate(stored)
    assert receipt.model_dump(exclude_none=True) == stored
    assert receipt.holds_for("a")
