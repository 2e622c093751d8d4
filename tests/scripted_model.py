"""A stand-in for a model: an OpenAI-compatible server on loopback that answers from a script."""

import base64
import json
import threading
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args
from uuid import uuid4

from coevo.models.library import litellm
from coevo.settings import Role

TOKENS_PER_REPLY = 100
TOKENS_PER_IMAGE = 1000


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "scripted refusal"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class CutOff:
    text: str


@dataclass(frozen=True)
class Said:
    """A message's own fields, such as `reasoning_content`."""

    message: dict
    finish_reason: str = "stop"


def calls(text=None, **arguments_by_tool):
    """A reply that calls tools."""
    made = [
        {
            "id": f"call_{uuid4().hex}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(given)},
        }
        for name, given in arguments_by_tool.items()
    ]
    return Said({"content": text, "tool_calls": made}, "tool_calls")


class Silence:
    """No answer, until the client hangs up."""


@dataclass(frozen=True)
class Request:
    role: str
    messages: list
    key: str
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)

    @property
    def prompt(self):
        return _text(self.messages[-1])

    @property
    def texts(self):
        return [_text(message) for message in self.messages]

    @property
    def images(self):
        """The bytes of each."""
        pieces = (p for m in self.messages if isinstance(m.get("content"), list) for p in m["content"])
        return [base64.b64decode(p["image_url"]["url"].split(",")[1]) for p in pieces if "image_url" in p]

    @property
    def is_for_a_summary(self):
        return self.texts[0].startswith("You shorten")

    @property
    def tokens(self):
        return sum(map(_tokens, self.texts)) + TOKENS_PER_IMAGE * len(self.images)


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(piece.get("text", "") for piece in content)


@cache
def _tokens(text):
    """By another tokeniser than coevo's, as with a real provider."""
    return 4 + litellm().token_counter(model="gpt-4o", text=text)


class ScriptedModel:
    """A role's answers are given in order, and the last repeats. One may be a function of the request.

    Requests for summaries have a script of their own, `summary`. One that is over `window` is refused.
    """

    def __init__(self):
        self.requests = []
        self.window = None
        self.too_long = []
        self._scripts = {"summary": ["Nothing of note happened."]}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.address = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.settings = {f"{role}_model": f"openai/{role}" for role in get_args(Role)}
        self.settings |= {"api_base": self.address, "search": False, "baseline": False}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def script(self, **answers):
        self._scripts |= {role: list(script) for role, script in answers.items()}

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def seen_by(self, role):
        """All that the role was ever sent, apart from its own words."""
        messages = (message for request in self.asked(role) for message in request.messages)
        return "\n".join(dict.fromkeys(_text(m) for m in messages if m["role"] != "assistant"))

    def answer(self, request):
        if self.window and request.tokens > self.window:
            self.too_long.append(request)
            return Refusal(400, f"This model's maximum context length is {self.window} tokens.")
        self.requests.append(request)
        name = "summary" if request.is_for_a_summary else request.role
        script = self._scripts.get(name) or [Refusal(400, f"no script for {name}")]
        answer = script.pop(0) if len(script) > 1 else script[0]
        return answer(request) if callable(answer) else answer


def _as_events(whole):
    (choice,) = whole["choices"]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": whole["model"]}
    chunks = [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        {**head, "choices": [], "usage": whole["usage"]},
    ]
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.model.answer(
            Request(body["model"], body["messages"], self.headers["Authorization"], body, dict(self.headers))
        )
        if isinstance(answer, Silence):
            self.rfile.read(1)
        elif isinstance(answer, Refusal):
            self._send(answer.status, {"error": {"message": answer.message}}, answer.headers)
        else:
            if isinstance(answer, CutOff):
                answer = Said({"content": answer.text}, "length")
            said = answer if isinstance(answer, Said) else Said({"content": answer})
            message = {"role": "assistant", "content": None, **said.message}
            choice = {"index": 0, "finish_reason": said.finish_reason, "message": message}
            usage = {"prompt_tokens": 80, "completion_tokens": 20, "total_tokens": TOKENS_PER_REPLY}
            whole = {"id": "1", "model": body["model"], "choices": [choice], "usage": usage}
            if body.get("stream"):
                self._send_bytes(200, _as_events(whole), {"Content-Type": "text/event-stream"})
            else:
                self._send(200, whole, {})

    def _send(self, status, document, headers):
        self._send_bytes(status, json.dumps(document).encode(), headers)

    def _send_bytes(self, status, body, headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
