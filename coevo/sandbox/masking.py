"""Values from the host's variables, which may enter a sandbox but may not leave it."""

import base64
import json
import mmap
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

MIN_LENGTH = 8
"""A shorter value, such as `1` or `true`, is no secret, and turns up in any output by chance."""

_MASK = b"[hidden]"


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = tuple(values)
        forms = {form for value in self.values for part in maskable(value) for form in _forms(part)}
        self._forms = sorted(forms, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def mask(self, data: bytes) -> bytes:
        for value in self._forms:
            data = data.replace(value, _MASK)
        return data

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: the masked part that is safe to pass on, and an end that may begin a secret."""
        data = self.mask(data)
        starts = (n for value in self._forms for n in range(1, len(value)) if data.endswith(value[:n]))
        cut = len(data) - max(starts, default=0)
        return data[:cut], data[cut:]

    def are_in(self, file: Path) -> bool:
        if not (self._forms and file.stat().st_size):
            return False
        with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(content.find(value) >= 0 for value in self._forms)


def maskable(value: str) -> set[str]:
    """The value and each of its lines, which a command may print apart, as far as they are long enough."""
    return {part for part in map(str.strip, [value, *value.splitlines()]) if len(part) >= MIN_LENGTH}


def _forms(value: str) -> Iterator[bytes]:
    """As programs commonly print it: plain, in JSON, in an address, and in base64."""
    yield (data := os.fsencode(value))
    yield json.dumps(value)[1:-1].encode()
    yield quote(data, safe="").encode()
    yield base64.b64encode(data)[: len(data) * 4 // 3]  # the rest depends on what follows the value


NO_SECRETS = Secrets()
