"""A stand-in for a model: an OpenAI-compatible server on loopback that answers from a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

from coevo.settings import Role

TOKENS_PER_REPLY = 100


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "scripted refusal"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class CutOff:
    text: str


class Silence:
    """No answer, until the client hangs up."""


@dataclass(frozen=True)
class Request:
    role: str
    messages: list
    key: str

    @property
    def prompt(self):
        return self.messages[-1]["content"]


class ScriptedModel:
    """A role's answers are given in order, and the last repeats. One may be a function of the request."""

    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.address = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.settings = {f"{role}_model": f"openai/{role}" for role in get_args(Role)}
        self.settings |= {"api_base": self.address, "search": False}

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
        return "\n".join(dict.fromkeys(m["content"] for m in messages if m["role"] != "assistant"))

    def answer(self, request):
        self.requests.append(request)
        script = self._scripts.get(request.role) or [Refusal(400, f"no script for {request.role}")]
        answer = script.pop(0) if len(script) > 1 else script[0]
        return answer(request) if callable(answer) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.model.answer(
            Request(body["model"], body["messages"], self.headers["Authorization"])
        )
        if isinstance(answer, Silence):
            self.rfile.read(1)
        elif isinstance(answer, Refusal):
            self._send(answer.status, {"error": {"message": answer.message}}, answer.headers)
        else:
            text, ending = (answer.text, "length") if isinstance(answer, CutOff) else (answer, "stop")
            choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": text}}
            usage = {"prompt_tokens": 80, "completion_tokens": 20, "total_tokens": TOKENS_PER_REPLY}
            self._send(200, {"id": "1", "model": body["model"], "choices": [choice], "usage": usage}, {})

    def _send(self, status, document, headers):
        body = json.dumps(document).encode()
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
