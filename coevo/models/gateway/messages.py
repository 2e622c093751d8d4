"""Anthropic's Messages API, which Claude Code speaks."""

import json
from collections.abc import Iterator, Sequence

from coevo.models.gateway.protocol import Json, Request, function, not_served
from coevo.models.reply import Reply, Tool

_USAGE = {"input_tokens": 0, "output_tokens": 0}


def read(body: Json) -> Request:
    request = Request([], [_tool(tool) for tool in body.get("tools", ())])
    request.system = _texts(body.get("system", ()), request)
    for message in body["messages"]:
        if message["role"] == "assistant":
            request.note_reply()
        else:
            request.texts += _texts(message["content"], request)
    return request


def _tool(tool: Json) -> Tool:
    if tool.get("type", "custom") != "custom":
        raise not_served("a tool", tool["type"])
    return function(tool["name"], tool.get("description"), tool["input_schema"])


def _texts(content: str | Sequence[Json], request: Request) -> list[str]:
    """Results and images go to the request."""
    if isinstance(content, str):
        return [content]
    texts = []
    for block in content:
        match block:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "tool_result", "tool_use_id": str(call)}:
                request.results[call] = "\n".join(_texts(block.get("content", ""), request))
            case {"type": "image", "source": {"data": str(data)}}:
                request.images.append(data)
            case _:
                texts.append(f"[Not shown: a block of the type {block['type']}. Use commands to read it.]")
    return texts


def write(request: Request, reply: Reply, name: str, call_ids: Sequence[str]) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    for call_id, call in zip(call_ids, reply.calls, strict=True):
        content.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.parsed or {}})
    ending = "tool_use" if reply.calls else "max_tokens" if reply.ending == "cut_off" else "end_turn"
    head = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": reply.model}
    return {**head, "content": content, "stop_reason": ending, "stop_sequence": None, "usage": _USAGE}


def events(whole: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": _USAGE}
    yield {"type": "message_stop"}
