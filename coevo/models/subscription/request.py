"""What a program is asked, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

from coevo.models.reply import Message

_TRANSCRIPT = """\
This is our conversation so far. Each message follows a line that starts with {mark} and names its author. \
You are the assistant. Write only your next message, without such a line.
"""


@dataclass(frozen=True)
class Request:
    """The programs take one prompt, and keep no session here, so earlier turns go in it as a transcript."""

    system: str
    prompt: str
    images: tuple[tuple[str, str], ...]
    """Each one's media type, and its bytes in base64."""

    @classmethod
    def of(cls, messages: Sequence[Message]) -> Self:
        images: list[tuple[str, str]] = []
        turns = [(message["role"], _text(message, images)) for message in messages]
        system = "\n\n".join(text for role, text in turns if role == "system")
        return cls(system, _transcript([turn for turn in turns if turn[0] != "system"]), tuple(images))


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int
    cached: int
    """Those of `tokens` that were read from the provider's cache."""
    cut_off: bool = False


class ProgramError(Exception):
    """It carries the status that a provider would have given, so that the one retry policy applies."""

    def __init__(self, status_code: int, message: str) -> None:
        super().__init__(message)
        self.status_code = status_code


class ToolUseError(Exception):
    """The program offered or used a tool, although all were turned off."""


def _text(message: Message, images: list[tuple[str, str]]) -> str:
    """Its images are added to `images`, and their numbers left in their place."""
    if isinstance(content := message["content"] or "", str):
        return content
    parts = []
    for piece in content:
        if "image_url" in piece:
            media_type, _, data = piece["image_url"]["url"].removeprefix("data:").partition(";base64,")
            images.append((media_type, data))
        parts.append(piece.get("text", f"[attached image {len(images)}]"))
    return "\n".join(parts)


def _transcript(turns: Sequence[tuple[str, str]]) -> str:
    if len(turns) == 1:
        return turns[0][1]
    # No text holds the mark, so none can pass for another message.
    marks = (f"=turn{number}=" for number in count())
    mark = next(mark for mark in marks if not any(mark in text for _, text in turns))
    return _TRANSCRIPT.format(mark=mark) + "".join(f"\n{mark} {role}\n{text}\n" for role, text in turns)
