from coevo.cli.terminal import STEP_LABELS, steps_label
from coevo.engine.graph import FLOW


def test_each_label_is_for_a_step_of_the_loop():
    assert STEP_LABELS.keys() <= {*FLOW, "build", "await_build"}


def test_steps_are_shown_in_plain_words():
    assert steps_label(["rehearse", "write_tests"]) == "try a fresh agent + write tests"
