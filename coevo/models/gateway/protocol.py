"""What the gateway needs of a protocol, and the request that is read from each."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, Protocol

from PIL import Image

from coevo.models.pictures import Picture
from coevo.models.reply import Reply, Tool

Json = dict[str, Any]


@dataclass
class Request:
    """An agent sends its whole conversation each time. Only what follows the last reply is kept."""

    system: list[str]
    tools: list[Tool]
    has_replies: bool = False
    texts: list[str] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)
    """By the id of the call."""
    images: list[str] = field(default_factory=list)
    """In base64."""
    namespaced: dict[str, Json] = field(default_factory=dict)
    """By the name that the model is given, how the agent names a tool that lies in a namespace."""

    def note_reply(self) -> None:
        self.has_replies, self.texts, self.results, self.images = True, [], {}, []

    def pictures(self) -> Iterator[Picture | None]:
        """None stands for one that is not a PNG or a JPEG."""
        for encoded in self.images:
            try:
                image = Image.open(BytesIO(data := b64decode(encoded)), formats=("PNG", "JPEG"))
            except (OSError, ValueError, Image.DecompressionBombError):
                yield None
            else:
                yield Picture(
                    "image", data, "png" if image.format == "PNG" else "jpeg", image.width * image.height
                )


class Api(Protocol):
    """Replies report no usage, so that an agent never shortens its conversation. The client does that."""

    def read(self, body: Json) -> Request:
        """Raises ValueError for what is not served."""

    def write(self, request: Request, reply: Reply, name: str, call_ids: Sequence[str]) -> Json:
        """`name` is different for each reply."""

    def events(self, whole: Json) -> Iterator[Json]:
        """What `write` made, as a stream."""


def function(name: str, description: str | None, parameters: Json) -> Tool:
    described = {"name": name, "description": description or "", "parameters": parameters}
    return {"type": "function", "function": described}


def not_served(what: str, kind: object) -> ValueError:
    return ValueError(f"{what} of the type {kind!r} is not served")
