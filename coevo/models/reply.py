"""What is asked of a model, and what comes back."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import Field
from pydantic_core import from_json

from coevo.settings import AnyRole
from coevo.store import Record, Text

Piece = dict[str, Any]
"""Text or an image, as OpenAI's protocol has them."""
Tool = dict[str, Any]
"""A function that a model may call, as OpenAI's protocol has it."""


class Message(TypedDict):
    """One of the assistant may also hold the fields of `Reply.reasoning`."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[Piece] | None
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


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


class Call(Record):
    """A model's call of a tool."""

    id: Text
    name: Text
    arguments: Text
    """As the model wrote them, which need not be JSON."""
    extra: dict[str, Any] = Field(default={})
    """What the provider put beside it and wants back, such as a thought signature."""

    @property
    def parsed(self) -> dict[str, Any] | None:
        """None if the arguments are not a JSON object."""
        try:
            found = from_json(self.arguments, allow_inf_nan=False)
        except ValueError:
            return None
        return found if isinstance(found, dict) else None

    def __str__(self) -> str:
        given = self.parsed or {"arguments": self.arguments}
        return "\n".join([f"[called {self.name}]", *(f"{name}: {value}" for name, value in given.items())])


class Reply(Record):
    text: str
    ending: Literal["complete", "cut_off", "context_full"] = "complete"
    model: str
    tokens: int = 0
    cached: int = 0
    """Those of `tokens` that were read from the provider's cache."""
    cost: float | None = 0
    """None if the model has no known price."""
    format: int = 1
    """That of the release which got it. No later rule refuses it, or its replay could not go on."""
    empty_because: str | None = None
    """Set if it holds no answer."""
    native: bool = False
    """Whether the model was offered tools."""
    calls: tuple[Call, ...] = ()
    reasoning: dict[str, Any] = Field(default={})
    """The fields of litellm's message that hold it. They go back to the same model, and to no other."""

    @property
    def full_text(self) -> str:
        """For a reader: with its calls spelled out."""
        return "\n\n".join(filter(None, [self.text, *map(str, self.calls)]))


@dataclass(frozen=True)
class Abilities:
    window: int | None = None
    """In tokens, if it is known."""
    vision: bool = False
    tool_calls: bool = False


class ImageRefusedError(Exception):
    """A request was refused, and may be accepted without its images."""
