"""Reading what litellm returns."""

from collections.abc import Sequence
from typing import Any

from coevo.models.endpoint import Endpoint
from coevo.models.prices import cost_of
from coevo.models.reasoning import is_all_reasoning
from coevo.models.reply import Message, Reply
from coevo.models.tool_calls import calls_in, reasoning_in

_TOKENS_PER_IMAGE = 1500


def _rough_tokens(message: Message) -> int:
    content = message["content"] or ""
    pieces = [{"text": content}] if isinstance(content, str) else content
    pieces = [*pieces, *({"text": call["function"]["arguments"]} for call in message.get("tool_calls", ()))]
    return sum(len(piece["text"]) // 4 if "text" in piece else _TOKENS_PER_IMAGE for piece in pieces)


def rough_tokens(messages: Sequence[Message]) -> int:
    return sum(map(_rough_tokens, messages))


def read_reply(endpoint: Endpoint, messages: Sequence[Message], response: Any, native: bool = False) -> Reply:
    choice = response.choices[0] if response.choices else None
    text = (choice and choice.message.content) or ""
    calls = calls_in(choice.message) if choice and native else ()
    usage = getattr(response, "usage", None)
    cached = getattr(usage and usage.prompt_tokens_details, "cached_tokens", None) or 0
    # A server that reports no usage must not slip past the token cap.
    read = (usage and usage.prompt_tokens) or rough_tokens(messages)
    tokens = (usage and usage.total_tokens) or read + len(text + "".join(map(str, calls))) // 4
    stated = response._hidden_params.get("response_cost") or 0
    is_empty = not calls and (not text.strip() or is_all_reasoning(text))
    return Reply(
        text=text.encode(errors="replace").decode(),
        ending="cut_off" if choice and choice.finish_reason == "length" else "complete",
        model=endpoint.model,
        tokens=tokens,
        cached=cached,
        cost=cost_of(endpoint, read, max(tokens - read, 0), cached, stated),
        empty_because=_refusal(choice) or (_why_empty(choice, text) if is_empty else None),
        native=native,
        calls=calls,
        reasoning=reasoning_in(choice.message) if choice else {},
    )


def _refusal(choice: Any) -> str | None:
    """What came before a block is half a reply, and is not acted on."""
    if not choice:
        return None
    own = choice.message.provider_specific_fields or {}
    if words := getattr(choice.message, "refusal", None) or own.get("refusal"):
        return f"the model refused ({str(words)[:300]!r})"
    is_blocked = choice.finish_reason == "content_filter"
    return "the model refused, or the provider's content filter blocked it for safety" if is_blocked else None


def _why_empty(choice: Any, text: str) -> str:
    if not choice:
        return "the server sent no message"
    message = choice.message
    if choice.finish_reason == "length":
        return "the token limit was spent before any answer, as on reasoning (raise `max_reply_tokens`)"
    if text.strip() or getattr(message, "reasoning_content", None):
        return "all its text was reasoning (see how the server tells `reasoning_content` from `content`)"
    return (
        "it called a tool, and none was offered (see `tool_calls`)"
        if message.tool_calls
        else "the server sent no text"
    )
