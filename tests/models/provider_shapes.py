"""A server on loopback, and answers for it in each provider's documented shape."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Answer:
    body: str
    status: int = 200
    kind: str = "application/json"
    whole: dict | None = None
    """The answer to a request that asks for no stream."""
    missing: int = 0
    """Bytes that are announced and never sent."""


def error(status, document):
    return Answer(json.dumps(document), status)


def events(*documents, named=False, whole=None):
    lines = (f"event: {d.get('type')}\n" * named + f"data: {json.dumps(d)}\n\n" for d in documents)
    return Answer("".join(lines), kind="text/event-stream", whole=whole)


def broken(answer, missing=0):
    """The connection closes after the first three events, or before the last."""
    parts = answer.body.split("\n\n")[:-1]
    return Answer("".join(f"{part}\n\n" for part in parts[:-1][:3]), kind=answer.kind, missing=missing)


def openai(*deltas, finish="stop", usage=None):
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    chunks = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    return events(*chunks, *([{**head, "choices": [], "usage": usage}] if usage else []))


def openai_error(status, code, message):
    return error(status, {"error": {"message": message, "type": code, "param": None, "code": code}})


def responses(*messages, kind="output_text"):
    """Each message is a phase and its text."""
    head, field = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m"}, kind.split("_")[-1]
    sent, items = [{"type": "response.created", "response": {**head, "output": []}}], []
    for index, (phase, text) in enumerate(messages):
        item = {"id": f"msg_{index}", "type": "message", "role": "assistant", "phase": phase, "content": []}
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        items.append({**item, "status": "completed", "content": [{"type": kind, field: text}]})
        sent.append({"type": "response.output_item.added", "output_index": index, "item": item})
        sent += ({"type": f"response.{kind}.delta", **place, "delta": half} for half in (text[:2], text[2:]))
        sent.append({"type": "response.output_item.done", "output_index": index, "item": items[-1]})
    usage = {"input_tokens": 30, "output_tokens": 9, "total_tokens": 39}
    whole = {**head, "status": "completed", "output": items, "usage": usage}
    return events(*sent, {"type": "response.completed", "response": whole}, named=True, whole=whole)


def anthropic(text, stop="end_turn", **usage):
    usage = {"input_tokens": 5, "output_tokens": 1, **usage}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
        named=True,
    )


def anthropic_error(status, kind, message):
    return error(status, {"type": "error", "error": {"type": kind, "message": message}})


def gemini(*texts, finish="STOP"):
    candidates = [{"content": {"role": "model", "parts": [{"text": text}]}, "index": 0} for text in texts]
    last = {**(candidates.pop() if candidates else {"index": 0}), "finishReason": finish}
    usage = {"promptTokenCount": 7, "candidatesTokenCount": 4, "totalTokenCount": 11}
    end = {"candidates": [last], "usageMetadata": usage}
    return events(*({"candidates": [each]} for each in candidates), end, whole=end)


def gemini_blocked_prompt():
    usage = {"promptTokenCount": 7, "totalTokenCount": 7}
    whole = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
    return events(whole, whole=whole)


def gemini_rate_limit(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    message = "You exceeded your current quota, please check your plan and billing details."
    said = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return error(429, {"error": said})


def ollama(text):
    head = {"model": "m", "created_at": "2026-01-01T00:00:00Z"}
    said = {"message": {"role": "assistant", "content": text}, "done": True, "done_reason": "stop"}
    return Answer(json.dumps({**head, **said, "prompt_eval_count": 12, "eval_count": 3}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, answers = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.answers
        if self.path == "/api/show":
            answer = Answer(json.dumps({"template": "", "model_info": {"qwen3.context_length": 262144}}))
        else:
            self.server.bodies.append(body)
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer.whole and not (body.get("stream") or ":stream" in self.path):
            answer = replace(answer, body=json.dumps(answer.whole), kind="application/json")
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.kind)
        self.send_header("Content-Length", str(len(answer.body.encode()) + answer.missing))
        self.end_headers()
        self.wfile.write(answer.body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """The server gives its `answers` in order, and the last repeats."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.bodies, server.address = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
