"""What is asked of a model, and what comes back."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from coevo.settings import AnyRole
from coevo.store import Record

Piece = dict[str, Any]
"""Text or an image, as OpenAI's protocol has them."""


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str | list[Piece]


class Cursor(Record):
    """A turn of one of a role's conversations. Replies are keyed by this, and not by the prompt."""

    role: AnyRole
    conversation: int = 1
    turn: int = 1

    def next_turn(self) -> "Cursor":
        return Cursor(role=self.role, conversation=self.conversation, turn=self.turn + 1)

    def next_conversation(self) -> "Cursor":
        return self if self.turn == 1 else Cursor(role=self.role, conversation=self.conversation + 1)

    def __str__(self) -> str:
        return f"{self.role}, conversation {self.conversation}, turn {self.turn}"


class Reply(Record):
    text: str
    ending: Literal["complete", "cut_off", "context_full"] = "complete"
    model: str
    tokens: int = 0
    cost: float | None = 0
    """None if the model has no known price."""
    format: int = 1
    """That of the release which got it. No later rule refuses it, or its replay could not go on."""
    empty_because: str | None = None
    """Set if it holds no answer."""


@dataclass(frozen=True)
class Abilities:
    window: int | None = None
    """In tokens, if it is known."""
    vision: bool = False


class ImageRefusedError(Exception):
    """A request was refused, and may be accepted without its images."""
