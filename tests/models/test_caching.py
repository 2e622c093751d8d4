"""What lets a provider's prompt cache hit."""

import json

import pytest

from coevo import Settings
from coevo.models.client import Client
from coevo.models.reply import Cursor
from tests.models import provider_shapes as shapes


@pytest.fixture
def converse(server, tmp_path):
    """The bodies of three turns. Each has a new client and another system prompt, as after a resume."""

    def bodies(model):
        server.answers = [
            shapes.anthropic("hi") if model.startswith("anthropic") else shapes.openai({"content": "hi"})
        ]
        settings = Settings(model=model, api_base=server.address, stream=True)
        for turn in (1, 2, 3):
            client = Client(settings, tmp_path)
            client.ask(Cursor(role="tester", turn=turn), f"system {turn}", f"prompt {turn}")
        return server.bodies

    return bodies


def test_each_request_extends_the_one_before_and_has_no_marker_that_a_server_might_refuse(converse):
    first, second, third = (body["messages"] for body in converse("openai/claude-behind-a-client"))
    assert (second[:2], third[:4], len(third)) == (first, second, 6)
    assert "cache_control" not in json.dumps(third)


@pytest.mark.parametrize("model", ["anthropic/claude-opus-4-6", "openrouter/anthropic/claude-opus-4.6"])
def test_claude_gets_a_marker_on_the_system_prompt_and_on_the_latest_message(converse, model):
    for turn, body in enumerate(converse(model), start=1):
        blocks = [*body.get("system", ()), *(b for m in body["messages"] for b in m["content"])]
        marked = [block["text"] for block in blocks if isinstance(block, dict) and block.get("cache_control")]
        assert marked == ["system 1", f"prompt {turn}"]
