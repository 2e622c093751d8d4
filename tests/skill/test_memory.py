from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.skill import memory


@settings(max_examples=30)
@given(st.lists(st.text(max_size=500) | st.sampled_from(["Use port 9090.", "use port 9090"]), max_size=40))
def test_memory_stays_bounded_and_free_of_repeats(notes):
    kept = memory.read(memory.written(notes))
    assert len(kept) == len({note.casefold().rstrip(".") for note in kept}) <= memory.MAX_NOTES
    assert all(len(note) <= memory.MAX_NOTE for note in kept)
    assert memory.read(memory.written(kept)) == memory.read(memory.written(kept + kept)) == kept
