"""Reading what litellm returns."""

from collections.abc import Sequence
from typing import Any

from coevo.models.reasoning import is_all_reasoning
from coevo.models.reply import Message, Reply
from coevo.models.tool_calls import calls_in, reasoning_in

_TOKENS_PER_IMAGE = 1500


def _rough_tokens(message: Message) -> int:
    content = message["content"]
    pieces = [{"text": content}] if isinstance(content, str) else content
    pieces = [*pieces, *({"text": call["function"]["arguments"]} for call in message.get("tool_calls", ()))]
    return sum(len(piece["text"]) // 4 if "text" in piece else _TOKENS_PER_IMAGE for piece in pieces)


def read_reply(model: str, messages: Sequence[Message], response: Any, native: bool = False) -> Reply:
    choice = response.choices[0] if response.choices else None
    text = (choice and choice.message.content) or ""
    calls = calls_in(choice.message) if choice and native else ()
    usage = getattr(response, "usage", None)
    # A server that reports no usage must not slip past the token cap.
    estimate = len(text + "".join(map(str, calls))) // 4 + sum(map(_rough_tokens, messages))
    return Reply(
        text=text.encode(errors="replace").decode(),
        ending="cut_off" if choice and choice.finish_reason == "length" else "complete",
        model=model,
        tokens=(usage and usage.total_tokens) or estimate,
        cost=response._hidden_params.get("response_cost") or None,  # an unknown model costs None or 0.0
        empty_because=_why_empty(choice, text)
        if not calls and (not text.strip() or is_all_reasoning(text))
        else None,
        native=native,
        calls=calls,
        reasoning=reasoning_in(choice.message) if choice else {},
    )


def _why_empty(choice: Any, text: str) -> str:
    if not choice:
        return "the server sent no message"
    message = choice.message
    refusal = getattr(message, "refusal", None)
    if refusal or choice.finish_reason == "content_filter":
        return f"the model refused ({str(refusal or 'a content filter')[:300]!r})"
    if choice.finish_reason == "length":
        return "the token limit was spent before any answer, as on reasoning (raise `max_reply_tokens`)"
    if text.strip() or getattr(message, "reasoning_content", None):
        return "all its text was reasoning (see how the server tells `reasoning_content` from `content`)"
    return (
        "it called a tool, and none was offered (see `tool_calls`)"
        if message.tool_calls
        else "the server sent no text"
    )
