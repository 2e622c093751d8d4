"""What is asked of a model, and what comes back."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypedDict

from pydantic import BaseModel, ConfigDict

from coevo.settings import Role


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Place(BaseModel):
    """A turn of one of a role's conversations. Replies are keyed by this, and not by the prompt."""

    model_config = ConfigDict(frozen=True)

    role: Role
    conversation: int = 1
    turn: int = 1

    def next_turn(self) -> "Place":
        return Place(role=self.role, conversation=self.conversation, turn=self.turn + 1)

    def next_conversation(self) -> "Place":
        return self if self.turn == 1 else Place(role=self.role, conversation=self.conversation + 1)

    def __str__(self) -> str:
        return f"{self.role}, conversation {self.conversation}, turn {self.turn}"


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str
    ending: Literal["complete", "cut_off", "context_full"] = "complete"
    model: str
    tokens: int = 0
    cost: float | None = 0
    """None if the model has no known price."""


class Model(Protocol):
    def complete(self, place: Place, messages: Sequence[Message]) -> Reply: ...
