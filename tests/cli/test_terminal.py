import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.cli.terminal import STEP_LABELS, clock, steps_label, table
from coevo.engine.graph import FLOW


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_each_step_of_the_loop_has_a_label():
    assert STEP_LABELS.keys() == {*FLOW, "prepare", "build", "await_build"}


def test_steps_are_shown_in_plain_words():
    assert steps_label(["rehearse", "write_tests"]) == "trying it with a fresh agent and writing tests"
    assert [clock(seconds) for seconds in (0.9, 61, 3600)] == ["0:00", "1:01", "60:00"]


def test_a_table_lines_up_and_leaves_out_an_empty_column():
    rows = [("a", "verified", 1200, "-"), ("longer", "failed", 7, "-")]
    assert table(["run", "outcome"], ["tokens", "cost"], rows).splitlines() == [
        "run     outcome   tokens",
        "a       verified   1,200",
        "longer  failed         7",
    ]


@given(st.lists(st.text("abc-/1", min_size=1, max_size=80), min_size=1, max_size=5))
def test_a_table_keeps_names_whole_within_80_columns(names):
    rows = [(name, "surrogate-only", 3, 1_234_567) for name in names]
    text = table(["run", "outcome"], ["rounds", "tokens"], rows)
    assert max(map(len, text.splitlines())) <= 80
    assert text.split()[4::4] == names
