"""What lets a provider's prompt cache hit."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from coevo import Settings
from coevo.models.client import Client
from coevo.models.reply import Cursor

# An answer in Anthropic's protocol and in OpenAI's, at once.
ANSWER = {
    "id": "1",
    "model": "m",
    "content": [{"type": "text", "text": "hi"}],
    "stop_reason": "end_turn",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "hi"}}],
    "usage": {"input_tokens": 5, "output_tokens": 1},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(ANSWER).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def converse(tmp_path):
    """The bodies of three turns. Each has a new client and another system prompt, as after a resume."""

    def bodies(model):
        settings = Settings(model=model, api_base=f"http://127.0.0.1:{server.server_port}")
        for turn in (1, 2, 3):
            client = Client(settings, tmp_path)
            client.ask(Cursor(role="tester", turn=turn), f"system {turn}", f"prompt {turn}")
        return server.bodies

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield bodies
        server.shutdown()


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
