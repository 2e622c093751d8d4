"""A reply's tool calls and reasoning: taken from litellm's message, and put back in one."""

import json
from copy import deepcopy
from typing import Any, cast

from coevo.models.reply import Call, Message, Reply

_REASONING = ("reasoning_content", "thinking_blocks", "reasoning_items", "reasoning_details")
_REFUSE_THEIR_OWN_REASONING = ("groq/", "cerebras/")


def calls_in(message: Any) -> tuple[Call, ...]:
    return tuple(
        Call(
            id=call.id,
            name=call.function.name or "",
            arguments=call.function.arguments or "{}",
            extra=_fields(call.model_dump(), "provider_specific_fields", "extra_content"),
        )
        for call in message.tool_calls or ()
    )


def reasoning_in(message: Any) -> dict[str, Any]:
    said = message.model_dump()
    own = said.get("provider_specific_fields") or {}
    found = _fields(said, *_REASONING) | _fields(own, "reasoning_details")
    if kept := _fields(own, "thought_signatures", "openai_responses_replay", "phase"):
        found["provider_specific_fields"] = kept
    return found


def _fields(source: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those that are set, with nothing in them that UTF-8 cannot hold."""
    found = json.dumps({name: source[name] for name in names if source.get(name)}, ensure_ascii=False)
    return dict(json.loads(found.encode(errors="replace")))


def handed_back(reply: Reply) -> Message:
    """For the model that gave it. Providers refuse a conversation that holds arguments which are not JSON."""
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments if call.parsed else "{}"},
            **call.extra,
        }
        for call in reply.calls
    ]
    reasoning = {} if reply.model.startswith(_REFUSE_THEIR_OWN_REASONING) else reply.reasoning
    message = {
        "role": "assistant",
        "content": reply.text if reply.text.strip() else None,  # Gemini would be sent an empty part
        **reasoning,
        **({"tool_calls": calls} if calls else {}),
    }
    return cast(Message, deepcopy(message))  # a copy, since litellm changes what it is given
