"""One try at a chat completion, streamed or whole, with what litellm loses of it put back."""

import json
from contextlib import suppress
from copy import deepcopy
from itertools import accumulate, pairwise
from typing import Any

from coevo.models.endpoint import Endpoint
from coevo.models.library import latest, litellm

_LONG_REPLY = 16_384
# The first marker serves all of a role's conversations.
_CACHE_MARKERS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]
_TEXT_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}
_cannot_stream: set[tuple[str, str]] = set()
"""Each server and model that has answered a request for a stream with something else."""


def completion(endpoint: Endpoint, **asked: Any) -> Any:
    """litellm's response, whole. `asked` holds the messages, and any tools."""
    request = endpoint.arguments() | asked | {"max_tokens": endpoint.settings.max_reply_tokens}
    if endpoint.is_claude:
        request["cache_control_injection_points"] = _CACHE_MARKERS
    response = _streamed(endpoint, deepcopy(request)) if _streams(endpoint) else None
    response = response or _whole(deepcopy(request))
    for choice in response.choices:
        _part_messages(choice.message)
    return response


def _streams(endpoint: Endpoint) -> bool:
    """Anthropic wants a stream. Others may refuse one, and litellm drops OpenAI's refusals from it."""
    settings = endpoint.settings
    is_wanted = endpoint.is_claude or (settings.max_reply_tokens or 0) > _LONG_REPLY
    is_wanted = is_wanted if settings.stream is None else settings.stream
    return is_wanted and (endpoint.recipient, endpoint.model) not in _cannot_stream


def _streamed(endpoint: Endpoint, request: dict[str, Any]) -> Any:
    """litellm raises if a stream breaks off, but makes up an empty reply if there was no stream at all."""
    with litellm().completion(**request, stream=True, stream_options={"include_usage": True}) as stream:
        chunks = list(stream)
    if stream.received_any_finish_reason or stream.received_finish_reason:
        response = litellm().stream_chunk_builder(chunks)
        if details := _reasoning_details(chunks):
            response.choices[0].message.reasoning_details = details
        return response
    _cannot_stream.add((endpoint.recipient, endpoint.model))
    return None


def _reasoning_details(chunks: list[Any]) -> list[dict[str, Any]]:
    """OpenRouter's signed reasoning, which litellm drops from a stream. Its texts arrive in pieces."""
    details: list[dict[str, Any]] = []
    for delta in (choice.delta for chunk in chunks for choice in chunk.choices):
        for piece in getattr(delta, "reasoning_details", None) or ():
            last, field = details[-1] if details else {}, _TEXT_FIELDS.get(piece.get("type"))
            if field and all(last.get(key) == piece.get(key) for key in ("type", "index")):
                text = (last.get(field) or "") + (piece.get(field) or "")
                last |= {key: value for key, value in piece.items() if value} | {field: text}
            else:
                details.append(dict(piece))
    return details


def _whole(request: dict[str, Any]) -> Any:
    """litellm drops a refusal in OpenAI's Responses protocol, so that is read from what it logs."""
    latest.call = {}
    response = litellm().completion(**request)
    with suppress(LookupError, TypeError, ValueError):  # another protocol
        items = json.loads(latest.call["original_response"])["output"]
        parts = (part for item in items if "role" in item for part in item["content"])
        if refusal := " ".join(part["refusal"] for part in parts if "refusal" in part):
            response.choices[0].message.refusal = refusal
    return response


def _part_messages(message: Any) -> None:
    """litellm joins a Responses reply's messages with nothing between, which hides a fence that opens one."""
    record = (message.provider_specific_fields or {}).get("openai_responses_replay", {})
    lengths = [sum(item["parts"]) for item in record.get("items", ()) if item["type"] == "message"]
    if message.content and sum(lengths) == len(message.content):
        message.content = "\n\n".join(message.content[a:b] for a, b in pairwise([0, *accumulate(lengths)]))
