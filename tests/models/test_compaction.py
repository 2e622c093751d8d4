"""Whatever the sizes of prompts, replies and summaries, requests fit and the conversation goes on."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.models.journal import Journal, Question
from coevo.models.library import count_tokens
from coevo.models.passages import clip
from coevo.models.reply import Abilities, Cursor, Reply
from coevo.models.window import Window

SIZES = st.sampled_from([0, 20, 100, 250, 600, 1500, 6000])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(SIZES, SIZES, st.booleans()), min_size=3, max_size=14), st.integers(2000, 8000), SIZES
)
def test_every_request_leaves_a_fifth_of_the_window_for_its_reply(turns, whole, summary):
    def call(place, messages, tools):
        assert sum(count_tokens(message["content"]) for message in messages) <= whole - whole // 5
        assert messages[-1]["role"] == "user"
        calls.append(place)
        assert len(calls) <= 4 * len(turns)
        size = turns[place.turn - 1][1] if messages[0]["content"] == "system" else summary
        return Reply(text=" said" * size, model="m")

    calls, work_turn = [], 1
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder, "journal"), Path(folder))
        window = Window(Abilities(whole), None, journal, call, journal.add)
        for turn, (size, _, is_new_work) in enumerate(turns, start=1):
            work_turn = turn if is_new_work else work_turn
            prompt = " word" * (min(size, 1500) if turn == 1 else size)
            question = Question(place=Cursor(role="tester", turn=turn), system="system", prompt=prompt)
            journal.add(window.ask(question, work_turn))


@given(st.text(min_size=1, max_size=8), st.text(min_size=1, max_size=8), st.integers(30, 300))
def test_a_clipped_text_fits_even_if_its_ends_are_denser_than_its_middle(ends, middle, tokens):
    text = ends * 40 + middle * 200 + ends * 40
    assert count_tokens(clip(text, tokens)) <= tokens
    assert (clip(text, tokens) == text) == (count_tokens(text) <= tokens)
