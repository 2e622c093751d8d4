"""OpenAI's Responses API, which Codex speaks."""

from collections.abc import Iterator, Sequence

from coevo.models.gateway.protocol import Json, Request, function, not_served
from coevo.models.reply import Reply, Tool

_USAGE = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}


def read(body: Json) -> Request:
    request = Request([], [])
    for tool in body.get("tools", ()):
        if tool["type"] != "namespace":
            request.tools.append(_tool(tool))
            continue
        for inner in tool["tools"]:  # those of an MCP server. Few models know of namespaces.
            name = f"{tool['name'].removesuffix('__')}__{inner['name']}"
            request.namespaced[name] = {"namespace": tool["name"], "name": inner["name"]}
            request.tools.append(_tool({**inner, "name": name}))
    request.system = _texts(body.get("instructions") or (), request)
    given = body["input"]
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        match item:
            case {"role": "assistant"} | {"type": "function_call"}:
                request.note_reply()
            case {"role": "system" | "developer"} if not request.has_replies:
                request.system += _texts(item["content"], request)
            case {"role": _}:
                request.texts += _texts(item["content"], request)
            case {"type": "function_call_output", "call_id": str(call)}:
                request.results[call] = "\n".join(_texts(item["output"], request))
            case _:
                raise not_served("an item", item["type"])
    return request


def _tool(tool: Json) -> Tool:
    if tool["type"] != "function":
        raise not_served("a tool", tool["type"])
    return function(tool["name"], tool.get("description"), tool["parameters"])


def _texts(content: str | Sequence[Json], request: Request) -> list[str]:
    """Images go to the request. An address is never fetched."""
    if isinstance(content, str):
        return [content]
    texts = []
    for part in content:
        match part:
            case {"text": str(text)}:
                texts.append(text)
            case {"image_url": str(address)} if address.startswith("data:"):
                request.images.append(address.partition(",")[2])
            case _:
                texts.append(f"[Not shown: a part of the type {part['type']}. Use commands to read it.]")
    return texts


def write(request: Request, reply: Reply, name: str, call_ids: Sequence[str]) -> Json:
    said = [{"type": "output_text", "text": reply.text, "annotations": []}]
    message = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": said}
    output: list[Json] = [message] if reply.text.strip() else []
    for call_id, call in zip(call_ids, reply.calls, strict=True):
        tool = request.namespaced.get(call.name, {"name": call.name})
        output.append({"type": "function_call", "call_id": call_id, **tool, "arguments": call.arguments})
    head = {"id": f"resp_{name}", "object": "response", "model": reply.model}
    return {**head, "status": "completed", "output": output, "usage": _USAGE}


def events(whole: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}
