"""The wire, through litellm and real HTTP."""

import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from coevo import InputError, Settings, UnavailableError
from coevo.models.client import require_models
from coevo.models.provider import Provider
from coevo.models.reply import Cursor
from tests.scripted_model import TOKENS_PER_REPLY, CutOff, Refusal, Silence


class Waits(threading.Event):
    """Notes each wait, in place of waiting."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return False


@pytest.fixture
def waits():
    return Waits()


@pytest.fixture
def ask(model, waits):
    def complete(*answers, turn=1, **settings):
        model.script(tester=answers)
        provider = Provider(Settings(**model.settings, **settings), waits)
        return provider.complete(Cursor(role="tester", turn=turn), [{"role": "user", "content": "hello"}])

    return complete


def test_a_reply_carries_its_model_and_tokens_and_no_invented_price(ask):
    reply = ask("hi")
    assert (reply.text, reply.model, reply.tokens, reply.cost) == (
        "hi",
        "openai/tester",
        TOKENS_PER_REPLY,
        None,
    )


@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_a_passing_error_is_tried_again_after_the_wait_that_the_server_asks(ask, waits, status):
    assert ask(Refusal(status, headers={"Retry-After": "7"}), "hi").text == "hi"
    assert waits.seconds == [7]


def test_retry_after_may_be_a_date(ask, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=290), usegmt=True)
    ask(Refusal(429, headers={"Retry-After": later}), "hi")
    assert waits.seconds[0] > 60  # more than any back-off of our own


def test_a_server_that_asks_for_an_hour_is_not_waited_for(ask, waits):
    with pytest.raises(UnavailableError, match="stopped trying"):
        ask(Refusal(429, headers={"Retry-After": "3600"}), "hi")
    assert waits.seconds == []


def test_a_time_out_is_tried_again(ask):
    assert ask(Silence(), "hi", model_timeout=2).text == "hi"


def test_tries_are_bounded(ask, model):
    with pytest.raises(UnavailableError, match="overloaded"):
        ask(Refusal(529, "overloaded"), model_attempts=3)
    assert len(model.requests) == 3


def test_a_refused_key_is_named_but_not_shown_and_not_tried_again(ask, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    with pytest.raises(UnavailableError, match="Check OPENAI_API_KEY") as refusal:
        ask(Refusal(401, "made-up-key is wrong"), "hi")
    assert "made-up-key" not in str(refusal.value)
    assert [request.key for request in model.requests] == ["Bearer made-up-key"]


def test_a_cut_off_reply_is_marked(ask):
    assert ask(CutOff("half")).ending == "cut_off"


def test_a_full_context_ends_a_conversation_but_stops_a_run_that_cannot_begin(ask):
    full = Refusal(400, "This model's maximum context length is 10 tokens.")
    assert ask(full, turn=2).ending == "context_full"
    with pytest.raises(UnavailableError, match="does not fit"):
        ask(full)


@pytest.mark.parametrize(
    ("name", "error", "advice"),
    [
        (None, InputError, "(?s)ANTHROPIC_API_KEY.*ollama_chat/"),
        ("some-name", InputError, "PROVIDER/NAME"),
        ("anthropic/some-name", UnavailableError, "Set ANTHROPIC_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_used_is_explained_before_any_call(name, error, advice):
    with pytest.raises(error, match=advice):
        require_models(Settings(model=name))
