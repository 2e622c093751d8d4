from typing import get_type_hints

from coevo.engine.graph import FLOW, restored
from coevo.engine.state import Failure, State

STORED_NAMES = """find_know_how find_anchors draft write_tests trial vet check diagnose search revise appeal
harden rehearse oracle escalate reconsider select freeze describe examine heed amend"""


def test_no_name_that_a_stored_run_may_wait_on_is_taken_away():
    assert set(STORED_NAMES.split()) <= FLOW.keys()


def test_each_step_takes_the_state_first_and_gives_one_back():
    for step, _ in FLOW.values():
        hints = get_type_hints(step)
        assert (next(iter(hints.values())), hints["return"]) == (State, State)


def test_a_state_of_format_1_is_read_whole():
    crash = {"kind": "crash", "signature": "a1"}
    state = restored({"setback": crash, "past_setbacks": [crash], "since": {"setbacks": 1}})
    assert (state.failure, state.past_failures) == (Failure("crash", "a1"), (Failure("crash", "a1"),))
    assert state.since.failures == 1
