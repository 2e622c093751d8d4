"""Images for a model. They lie beside the journal, which holds only their names."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from coevo.files import digest
from coevo.store import Record

IMAGES = "images"
_PIXELS_PER_TOKEN = 750  # Claude's rate, which is among the dearest
_FEWEST_TOKENS = 256  # others charge by the tile, however small the image


@dataclass(frozen=True)
class Picture:
    name: str
    data: bytes
    kind: Literal["png", "jpeg"]
    pixels: int


class StoredPicture(Record):
    """A picture as the journal refers to it."""

    name: str
    file: str = Field(pattern=rf"^{IMAGES}/[0-9a-f]+\.(png|jpeg)$")
    """Relative to the journal's folder."""
    tokens: int


@dataclass(frozen=True)
class PictureStore:
    home: Path

    def add(self, picture: Picture) -> StoredPicture:
        file = f"{IMAGES}/{digest(picture.data)[:16]}.{picture.kind}"
        if not (path := self.home / file).exists():
            path.parent.mkdir(exist_ok=True)
            (partial := path.with_suffix(f".{id(picture)}.partial")).write_bytes(picture.data)
            partial.replace(path)
        tokens = max(picture.pixels // _PIXELS_PER_TOKEN, _FEWEST_TOKENS)
        return StoredPicture(name=picture.name, file=file, tokens=tokens)

    def has(self, image: StoredPicture) -> bool:
        return (self.home / image.file).is_file()

    def url(self, image: StoredPicture) -> str:
        path = self.home / image.file
        return f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
