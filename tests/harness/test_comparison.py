from hypothesis import given
from hypothesis import strategies as st

from coevo.harness.comparison import Comparer
from coevo_verifiers.mutants import mutants, smaller


def report(total, stamp):
    return {"/app/report.txt": f"total {total}, made at {stamp}\nrows 3\n".encode()}


@given(st.integers(0, 99), st.integers(0, 99))
def test_a_value_that_varies_from_run_to_run_is_no_difference_and_hides_none(one, other):
    comparer = Comparer.from_repeat(report(5, "10:00:01"), report(5, "10:00:02"))
    pair = report(one, "10:00:01"), report(other, "11:59:30")
    assert bool(comparer.difference(*pair)) == (one != other) == (len(set(map(comparer.key, pair))) == 2)


def test_files_are_compared_by_their_content():
    one = {"/a.json": b'{"a": 1.0, "b": 2}', "/b.png": b"\x89PNG\0", "/c.txt": b"c"}
    other = {"/a.json": b'{\n"b": 2, "a": 1}\n', "/b.png": b"\x89PNG\0\0", "/d.txt": b"d"}
    assert Comparer().difference(one, other) == "/b.png differs\n/c.txt is missing\n/d.txt is added"


def test_smaller_inputs_keep_their_header_and_come_with_the_largest_cuts_first():
    assert [data.split() for data in smaller("a.csv", b"id\n1\n2\n3\n")][:3] == [
        [b"id", b"3"],
        [b"id", b"1", b"2"],
        [b"id", b"2", b"3"],
    ]


def test_a_reordering_and_a_typo_in_prose_may_be_harmless_and_a_changed_value_is_not():
    output = b'{"cycle": [1, 2], "from": "A", "to": "B", "why": "the two hubs prefer each other"}'
    harmless = [mutant.description for mutant in mutants({"/a.json": output}) if mutant.may_be_harmless]
    assert sorted(text.split()[0] for text in harmless) == ["$.cycle[0]", "$.why:"]
