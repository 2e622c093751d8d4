"""Long conversations, against a server that refuses what is over its window."""

import re
import subprocess
import sys
from itertools import pairwise

import pytest

from coevo import Settings, UnavailableError
from coevo.models.budget import CapReachedError
from coevo.models.journal import read_journal
from coevo.models.provider import Provider
from coevo.models.reply import Abilities, Cursor
from tests.scripted_model import TOKENS_PER_REPLY, CutOff, Refusal

WINDOW = 4000


def words(count, name="word"):
    """About `count` tokens."""
    return f"{name} begins{' word' * count} and {name} ends"


def chatter(turns, name="turn"):
    return [words(150, f"{name} {turn}") for turn in range(1, turns + 1)]


def converse(client, prompts, role="tester", work_turn=1):
    for turn, prompt in enumerate(prompts, start=1):
        reply = client.ask(Cursor(role=role, turn=turn), "system", prompt, (), min(turn, work_turn))
        assert reply.ending == "complete"
    return client


def summaries(model):
    return [request for request in model.requests if request.is_for_a_summary]


@pytest.fixture(autouse=True)
def _narrow(model):
    model.window = WINDOW
    model.script(tester=["a reply"], generator=["a reply"], summary=["the gist"])


@pytest.fixture
def narrow(client):
    return lambda **changes: client(context_tokens=WINDOW, **changes)


def test_the_first_and_last_turns_and_the_work_in_hand_stay_word_for_word(narrow, model):
    prompts = chatter(50)
    converse(narrow(), prompts, work_turn=10)
    last = model.requests[-1]
    assert [prompts[turn - 1] in "".join(last.texts) for turn in (1, 10, 25, 49, 50)] == [1, 1, 0, 1, 1]
    assert "> the gist" in "".join(last.texts)
    assert all(a["role"] != b["role"] for a, b in pairwise(last.messages))
    assert not model.too_long


def test_an_oversized_turn_is_summarised_in_place_before_any_stretch(narrow, model):
    prompts = ["task", "small", words(2000, "big"), *chatter(8)]
    converse(narrow(), prompts)
    (summary,) = summaries(model)
    assert prompts[2] in summary.prompt
    assert [prompt for prompt in prompts if prompt not in model.requests[-1].texts] == [prompts[2]]


def test_an_output_that_outgrows_the_window_is_cut_with_no_call_and_stays_whole_on_disk(
    narrow, model, tmp_path
):
    huge = words(30_000, "output")
    notes = converse(narrow(), ["task", huge, "next"]).notes()
    _, second, third = model.requests
    assert second.prompt.startswith("output begins")
    assert second.prompt.endswith("output ends")
    assert "characters left out" in second.prompt
    assert third.messages[:4] == second.messages
    assert huge in (tmp_path / "run/tester-1.md").read_text()
    assert ["only part of a long prompt" in note for note in notes] == [True]


def test_a_first_prompt_near_the_window_is_sent_whole_and_later_loses_only_its_middle(narrow, model):
    first = words(3700, "task")
    converse(narrow(), [first, *chatter(20)])
    assert model.requests[0].prompt == first
    assert all(f"task {end}" in model.requests[-1].texts[1] for end in ("begins", "ends"))
    assert not model.too_long


def test_a_first_prompt_over_the_window_stops_the_run_before_any_call(narrow, model):
    with pytest.raises(UnavailableError, match=r"about 50\d\d tokens.*of 4000.*--context-tokens"):
        converse(narrow(), [words(5000)])
    assert not model.requests + model.too_long


@pytest.mark.parametrize(
    "said", ["", " \n", words(9000), CutOff("half a"), "\n" * 9000 + "x\n" * 9000], ids=range(5)
)
def test_an_empty_or_overlong_summary_still_makes_room(narrow, model, said):
    model.script(summary=[said])
    converse(narrow(), chatter(22))
    assert (len(summaries(model)), model.too_long) == (1, [])
    assert re.search(r"shortened]\n> \w", "".join(model.requests[-1].texts))


@pytest.mark.parametrize("claimed", [None, 100_000])
def test_an_unknown_or_overstated_window_is_learnt_from_a_refusal(client, model, claimed):
    converse(client(context_tokens=claimed), chatter(60))
    assert len(model.too_long) == 1


def test_a_provider_that_refuses_any_length_ends_the_conversation_but_not_the_next(client, model):
    opened = converse(client(), chatter(15))
    model.window = 1
    assert opened.ask(Cursor(role="tester", turn=16), "system", "more").ending == "context_full"
    model.window = WINDOW
    for turn, prompt in enumerate(chatter(15), start=1):
        opened.ask(Cursor(role="tester", conversation=2, turn=turn), "system", prompt)
    assert not summaries(model)


def test_a_request_that_is_too_large_for_http_is_shortened_too(client, model):
    model.script(tester=[*["a reply"] * 15, Refusal(413), "a reply"])
    converse(client(), chatter(16))
    assert len(summaries(model)) == 1


def test_summaries_count_in_the_totals_and_against_the_cap(narrow, model, tmp_path):
    spent = converse(narrow(), chatter(22)).usage.tokens
    journalled = sum(exchange.reply.tokens for exchange in read_journal(tmp_path / "run/journal.jsonl"))
    assert spent == journalled == 23 * TOKENS_PER_REPLY
    before = model.requests.index(summaries(model)[0])
    for calls in (before, before + 1):
        model.requests.clear()
        with pytest.raises(CapReachedError):
            converse(narrow(folder=str(calls), max_tokens_total=calls * TOKENS_PER_REPLY), chatter(22))
        assert len(model.requests) == calls


def test_a_kill_after_any_summary_changes_no_request_and_repeats_none(narrow, model):
    prompts = [*chatter(8), words(900), *chatter(8), words(9000), *chatter(20)]
    converse(narrow(folder="unbroken"), prompts, work_turn=5)
    unbroken, model.requests = model.requests, []

    def kill():
        if model.requests[-1].is_for_a_summary:
            raise KeyboardInterrupt

    for _ in range(sum(request.is_for_a_summary for request in unbroken)):
        with pytest.raises(KeyboardInterrupt):
            converse(narrow(on_reply=kill), prompts, work_turn=5)
    converse(narrow(), prompts, work_turn=5)
    assert model.requests == unbroken
    assert any(a.is_for_a_summary and b.is_for_a_summary for a, b in pairwise(unbroken))


@pytest.mark.parametrize("told", [WINDOW, None])
def test_a_resume_with_a_smaller_window_folds_the_history_in_pieces_that_fit(client, model, told):
    model.window = None
    converse(client(context_tokens=100_000), chatter(70))
    model.window = WINDOW
    converse(client(context_tokens=told), chatter(71))
    read = "".join(request.prompt for request in [*summaries(model)]) + "".join(model.requests[-1].texts)
    assert all(prompt in read for prompt in chatter(71))
    assert bool(model.too_long) == (told is None)


def test_a_resume_with_a_larger_window_goes_on_from_the_same_request(client, narrow, model):
    converse(narrow(), chatter(22))
    converse(client(context_tokens=100_000), chatter(23))
    assert model.requests[-1].messages[:-2] == model.requests[-2].messages


def test_a_roles_own_model_summarises_its_own_conversation_alone(narrow, model):
    opened = narrow()
    for turn in range(1, 23):
        for role in ("tester", "generator"):
            opened.ask(Cursor(role=role, turn=turn), "system", words(150, f"for the {role}"))
    assert [request.role for request in summaries(model)] == ["tester", "generator"]
    assert "generator" not in model.seen_by("tester")
    assert "tester" not in model.seen_by("generator")


REPLAY = """
import sys
from pathlib import Path
from coevo import Settings
from coevo.models import client, reply
again = client.Client(Settings(context_tokens=2000, replay="run"), Path("again"))
for turn in range(1, 23):
    again.ask(reply.Cursor(role="tester", turn=turn), "system", "reworded")
print(again.usage.tokens, again.notes(), "litellm" in sys.modules)
"""


def test_a_replay_has_the_same_summaries_and_does_not_import_litellm(narrow):
    first = converse(narrow(), chatter(22))
    printed = subprocess.check_output([sys.executable, "-c", REPLAY], text=True)
    assert printed == f"{first.usage.tokens} {first.notes()} False\n"
    assert "was summarised" in printed


def test_a_replay_that_is_killed_after_a_summary_does_not_count_it_twice(client, narrow, model, tmp_path):
    spent = converse(narrow(), chatter(22)).usage.tokens
    cap = (model.requests.index(summaries(model)[0]) + 1) * TOKENS_PER_REPLY
    with pytest.raises(CapReachedError):
        converse(client("again", replay=tmp_path / "run", max_tokens_total=cap), chatter(22))
    assert converse(client("again", replay=tmp_path / "run"), chatter(22)).usage.tokens == spent


@pytest.mark.parametrize(
    ("settings", "abilities"),
    [
        ({"model": "openai/gpt-4o"}, Abilities(128_000, vision=True, tool_calls=True)),
        (
            {"model": "openai/gpt-4o", "context_tokens": 9000, "vision": False},
            Abilities(9000, tool_calls=True),
        ),
        ({"model": "openai/gpt-4o", "tool_calls": "text"}, Abilities(128_000, vision=True)),
        ({"model": "openai/unheard-of", "tool_calls": "native"}, Abilities(tool_calls=True)),
        ({"model": "openai/unheard-of"}, Abilities(None, vision=False)),
        ({"model": "openai/unheard-of", "vision": True}, Abilities(None, vision=True)),
    ],
)
def test_settings_beat_what_litellm_knows(model, settings, abilities):
    assert Provider(Settings(**settings, api_base=model.address), None).abilities("tester") == abilities
