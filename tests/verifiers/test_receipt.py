from coevo_verifiers.receipt import Receipt


def test_the_hash_binds_key_skill_oracle_and_verdict_and_has_one_size():
    base = {"key": b"k", "skill": "a", "oracle": "b", "passed": False}
    others = [{}, {"key": b"other"}, {"skill": "c" * 99}, {"oracle": "c"}, {"passed": True}]
    macs = {Receipt.issue(**base | other).mac for other in others}
    assert len(macs) == len(others)
    assert set(map(len, macs)) == {64}
