"""Recorded responses: a file for each, in a folder for its host. None holds a secret."""

import base64
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coevo.files import MIB, digest
from coevo.sandbox.masking import Secrets
from coevo.secret_detection import MASK, keys_in, secrets_in
from coevo.store import FORMAT, Record, load_if_present, save

Headers = Sequence[tuple[str, str]]

MAX_BYTES = 16 * MIB
_CHOOSES = re.compile(r"accept(-language)?|range|if-.*|prefer|.*(auth|key|token|version).*")
"""Headers by which a server chooses its answer. So one who sends no token is not given another's response."""
_NOT_KEPT = re.compile(r"set-cookie|connection|keep-alive|content-(length|encoding)|transfer-encoding")
_PASSING = (401, 403, 408, 425, 429)
"""These, like a server's errors, say more of the moment than of the request."""
_CURSOR = re.compile(r"(page|next|continuation|cursor|sync|pagination)[_-]?token\W{1,6}$", re.IGNORECASE)


class Response(Record):
    format: int = FORMAT
    request: str
    """For whoever reads the file."""
    status: int
    headers: tuple[tuple[str, str], ...]
    text: str | None = None
    base64: str | None = None

    @classmethod
    def of(cls, request: str, status: int, headers: Headers, body: bytes) -> Self:
        kept = tuple((name, value) for name, value in headers if not _NOT_KEPT.fullmatch(name.lower()))
        is_text = (text := body.decode(errors="replace")).encode() == body
        content = {"text": text} if is_text else {"base64": base64.b64encode(body).decode()}
        return cls.model_validate({"request": request, "status": status, "headers": kept, **content})

    @property
    def body(self) -> bytes:
        return base64.b64decode(self.base64 or "") if self.text is None else self.text.encode()


@dataclass(frozen=True)
class Responses:
    folder: Path
    secrets: Secrets

    def file_for(self, host: str, port: int, line: str, headers: Headers, body: bytes) -> Path:
        """`line` is the method and the address. Any value of a secret gives the same file."""
        masked = ((name.lower(), value, self.secrets.mask_text(value)) for name, value in headers)
        chosen = sorted(
            f"{name}: {shown}" for name, value, shown in masked if _CHOOSES.fullmatch(name) or shown != value
        )
        key = digest(
            self.secrets.mask_text(line), *(h for h in chosen if h != "accept: */*"), self.secrets.mask(body)
        )
        return self.folder_for(host) / f"{port}-{key[:24]}.json"

    def folder_for(self, host: str) -> Path:
        return self.folder / (re.sub(r"[^\w.-]", "_", host.lower()).strip(".") or "_")

    def read(self, file: Path) -> Response | None:
        return load_if_present(file, Response)

    def keep(self, file: Path, response: Response) -> None:
        """Unless it may hold a secret. With that taken out, it would no longer be what the host said."""
        if response.status >= 500 or response.status in _PASSING or len(response.body) > MAX_BYTES:
            return
        text = "\n".join([*map(": ".join, response.headers), response.body.decode(errors="replace")])
        keys = (start for start, _ in keys_in(text) if not _CURSOR.search(text, max(0, start - 40), start))
        if self.secrets.mask_text(text) == text and next(keys, None) is None:
            save(file, response)


def without_secrets(text: str, secrets: Secrets) -> str:
    """For an address that is shown or stored."""
    text = secrets.mask_text(text)
    for value in _longest_first(text[start:end] for start, end in secrets_in(text)):
        text = text.replace(value, MASK)
    return text


def _longest_first(values: Iterable[str]) -> list[str]:
    return sorted(filter(None, values), key=len, reverse=True)
