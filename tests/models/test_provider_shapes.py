"""Each provider's own ways, through litellm and real HTTP."""

import json
import threading

import pytest

from coevo import Settings, UnavailableError
from coevo.models import completion, retry
from coevo.models.budget import Budget, CapReachedError, HaltedError
from coevo.models.client import Client
from coevo.models.provider import Provider
from coevo.models.reply import Cursor
from tests.models import provider_shapes as shapes
from tests.models.test_provider import Waits
from tests.scripted_model import TOKENS_PER_REPLY, Silence

CLAUDE, GPT, GEMINI = "anthropic/claude-opus-4-6", "openai/gpt-4o", "gemini/gemini-2.5-flash"
RESPONSES = "openai/responses/gpt-5.5"
PLACE, HELLO = Cursor(role="tester"), [{"role": "user", "content": "hello"}]
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}


@pytest.fixture(autouse=True)
def _no_waits_and_no_memory(monkeypatch):
    monkeypatch.setattr(retry, "_backoff", lambda _: 0)
    monkeypatch.setattr(completion, "_cannot_stream", set())


@pytest.fixture
def ask(server):
    def complete(model, *answers, place=PLACE, halt=None, budget=None, **settings):
        server.answers = list(answers)
        chosen = Settings(model=model, api_base=server.address, **settings)
        return Provider(chosen, halt or threading.Event(), budget).complete(place, HELLO)

    return complete


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (GPT, shapes.openai_error(429, "insufficient_quota", "You exceeded your current quota.")),
        (RESPONSES, shapes.openai_error(429, "insufficient_quota", "You exceeded your current quota.")),
        (CLAUDE, shapes.anthropic_error(400, "invalid_request_error", "Your credit balance is too low.")),
        (
            CLAUDE,
            shapes.anthropic_error(
                400, "invalid_request_error", "You have reached your specified API usage limits."
            ),
        ),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_exhausted_credit_stops_a_run_or_a_batch_at_once(ask, server, model, answer, stream):
    with pytest.raises(UnavailableError, match="no credit left"):
        ask(model, answer, stream=stream)
    with pytest.raises(HaltedError):
        ask(model, answer, stream=stream, budget=(batch := Budget()))
    assert ("no credit left" in batch.stopped, len(server.bodies)) == (True, 2)


@pytest.mark.parametrize("stream", [False, True])
def test_geminis_rate_limit_is_waited_out_for_as_long_as_its_body_asks(ask, stream):
    answers = shapes.gemini_rate_limit("37.5s"), shapes.gemini("hi")
    assert ask(GEMINI, *answers, halt=(waits := Waits()), stream=stream).text == "hi"
    assert waits.seconds == [37.5]


def test_a_request_that_is_too_large_for_anthropic_is_a_full_context(ask):
    answer = shapes.anthropic_error(413, "request_too_large", "Request exceeds the maximum size.")
    assert ask(CLAUDE, answer, place=PLACE.next_turn()).ending == "context_full"


@pytest.mark.parametrize(
    ("model", "answer", "settings", "tokens"),
    [
        (CLAUDE, shapes.anthropic("0, " * 150), {}, 25),
        (GPT, shapes.openai(*[{"content": "0, "}] * 150, usage=USAGE), {"max_reply_tokens": 20_000}, 1050),
    ],
)
def test_a_reply_that_may_be_long_is_streamed_and_still_counted(ask, server, model, answer, settings, tokens):
    reply = ask(model, answer, **settings)
    assert (server.bodies[0]["stream"], reply.text, reply.tokens) == (True, "0, " * 150, tokens)
    assert reply.cost > 0


@pytest.mark.parametrize(
    ("model", "whole"),
    [
        (
            CLAUDE,
            {
                "content": [{"type": "text", "text": "hi"}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 5, "output_tokens": 1},
            },
        ),
        (GPT, {"choices": [{"index": 0, "finish_reason": "stop", "message": {"content": "hi"}}]}),
    ],
)
def test_a_server_that_cannot_stream_is_asked_for_a_stream_only_once(ask, server, model, whole):
    answer = shapes.Answer(json.dumps({"id": "1", "model": "m", **whole}))
    assert [ask(model, answer, stream=True).text for _ in range(2)] == ["hi", "hi"]
    assert [bool(body.get("stream")) for body in server.bodies] == [True, False, False]


@pytest.mark.parametrize("missing", [0, 500])
@pytest.mark.parametrize(
    ("name", "answer"),
    [
        (CLAUDE, shapes.anthropic("whole")),
        (GPT, shapes.openai({"content": "wh"}, {"content": "ole"})),
        (GEMINI, shapes.gemini("wh", "ole")),
        (RESPONSES, shapes.responses(("final_answer", "whole"))),
    ],
)
def test_a_stream_that_breaks_is_counted_and_tried_again(client, server, name, answer, missing):
    server.answers = [shapes.broken(answer, missing), answer]
    asking = client(tester_model=name, api_base=server.address, stream=True)
    reply = asking.ask(PLACE, "system", "hello")
    assert (reply.text, asking.usage.calls) == ("whole", 2)
    assert asking.usage.cost > reply.cost


def test_tries_that_time_out_reach_the_cap_and_are_remembered_but_not_replayed(client, model, tmp_path):
    model.script(tester=[Silence()])
    with pytest.raises(CapReachedError):
        client(model_timeout=0.1, max_tokens_total=5000).ask(PLACE, "system", "four" * 1000)
    lost = client().usage
    assert (lost.calls, lost.tokens // 1000) == (2, 6)
    model.script(tester=["hi"])
    client().ask(PLACE, "system", "hello")
    replay = client("again", replay=tmp_path / "run")
    assert (replay.ask(PLACE, "system", "hello").text, replay.usage.tokens) == ("hi", TOKENS_PER_REPLY)


def test_a_token_from_the_cache_counts_a_tenth_against_the_cap(server, tmp_path):
    server.answers = [shapes.anthropic("hi", cache_read_input_tokens=10_000)]
    settings = Settings(model=CLAUDE, api_base=server.address, max_tokens_total=2000)
    for turn in (1, 2):  # each with a new client, as after a resume
        (client := Client(settings, tmp_path)).ask(Cursor(role="tester", turn=turn), "system", "hello")
    with pytest.raises(CapReachedError):
        client.ask(Cursor(role="tester", turn=3), "system", "hello")
    assert (client.usage.tokens, client.usage.capped_tokens) == (20_050, 2050)


@pytest.mark.parametrize("model", [GPT, "openai/brand-new"])
def test_the_users_price_beats_litellms(ask, model):
    answer = shapes.openai(
        {"content": "hi"}, usage={**USAGE, "prompt_tokens_details": {"cached_tokens": 600}}
    )
    reply = ask(model, answer, stream=True, prices={model: {"input": 10, "output": 100, "cached": 1}})
    assert reply.cost == pytest.approx((400 * 10 + 600 * 1 + 50 * 100) / 1e6)


@pytest.mark.parametrize(("given", "window"), [(None, 32_768), (100_000, 100_000)])
def test_ollama_is_sent_the_window_that_conversations_are_kept_within(client, server, given, window):
    server.answers = [shapes.ollama("hi")]
    asking = client(tester_model="ollama_chat/qwen3", api_base=server.address, context_tokens=given)
    asking.ask(PLACE, "system", "hello")
    assert server.bodies[0]["options"]["num_ctx"] == asking.window("tester") == window


@pytest.mark.parametrize(
    ("model", "answer", "cause"),
    [
        (CLAUDE, shapes.anthropic("", stop="refusal"), "refused"),
        (CLAUDE, shapes.anthropic("```bash\nls\n```\nThen", stop="refusal"), "refused"),
        (GEMINI, shapes.gemini(finish="SAFETY"), "safety"),
        (GEMINI, shapes.gemini_blocked_prompt(), "safety"),
        (RESPONSES, shapes.responses(("final_answer", "I cannot."), kind="refusal"), "refused ('I cannot.')"),
    ],
)
def test_a_refusal_or_a_safety_block_is_named_as_such(ask, model, answer, cause):
    assert cause in ask(model, answer).empty_because


@pytest.mark.parametrize("stream", [False, True])
def test_the_messages_of_a_responses_reply_are_parted(ask, stream):
    answer = shapes.responses(
        ("commentary", "Voilà."), ("commentary", "Now."), ("final_answer", "```done\n```")
    )
    assert ask(RESPONSES, answer, stream=stream).text == "Voilà.\n\nNow.\n\n```done\n```"


def test_reasoning_effort_becomes_the_providers_own_setting(ask, server):
    ask(CLAUDE, shapes.anthropic("hi"), reasoning_effort="high")
    assert "thinking" in server.bodies[0]


def test_a_setting_that_the_model_does_not_take_stops_a_batch_before_any_call(ask, server):
    with pytest.raises(HaltedError):
        ask(GPT, shapes.openai({"content": "hi"}), reasoning_effort="high", budget=(batch := Budget()))
    assert ("does not take" in batch.stopped, server.bodies) == (True, [])
