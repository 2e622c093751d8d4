"""Values from the host's variables, which may enter a sandbox but may not leave it."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path

MIN_LENGTH = 8
"""A shorter value, such as `1` or `true`, is no secret, and turns up in any output by chance."""

_MASK = b"[hidden]"


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        long = {os.fsencode(value) for value in values if len(value) >= MIN_LENGTH}
        self._values = sorted(long, key=len, reverse=True)

    def mask(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, _MASK)
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: the masked part that is safe to pass on, and an end that may begin a secret."""
        data = self.mask(data)
        starts = (n for value in self._values for n in range(1, len(value)) if data.endswith(value[:n]))
        cut = len(data) - max(starts, default=0)
        return data[:cut], data[cut:]

    def are_in(self, file: Path) -> bool:
        if not self._values:
            return False
        with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(content.find(value) >= 0 for value in self._values)


NO_SECRETS = Secrets()
