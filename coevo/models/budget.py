"""What the runs of a batch share: its caps, a pace for each provider, and the word to stop.

It is a locked file, so that threads and machines share it in the same way.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from coevo.disk import disk_errors
from coevo.errors import DiskFullError
from coevo.models.client import CapReachedError, HaltedError
from coevo.models.reply import Reply
from coevo.store import write_atomically

ANY_PROVIDER = ""
_LOOK_EVERY_S = 0.5


class Caps(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    max_batch_tokens: int | None = Field(default=None, gt=0)
    max_batch_cost: float | None = Field(default=None, gt=0)
    rate_limit: dict[str, PositiveFloat] = {}
    """Requests a minute, by provider."""


class _Page(BaseModel):
    caps: Caps
    tokens: int
    cost: float
    next_request: dict[str, float] = {}
    """By provider, in seconds since the epoch."""

    @property
    def cap_reached(self) -> str | None:
        tokens, cost = self.caps.max_batch_tokens, self.caps.max_batch_cost
        if tokens and self.tokens >= tokens:
            return f"the batch's token cap was reached (--max-batch-tokens {tokens})"
        if cost and self.cost >= cost:
            return f"the batch's cost cap was reached (--max-batch-cost {cost:g})"
        return None


@dataclass(frozen=True)
class Budget:
    file: Path

    def open(self, caps: Caps, tokens: int, cost: float) -> None:
        """Begin with what has been spent already."""
        with self._lock():
            self._stop_file.unlink(missing_ok=True)
            write_atomically(self.file, _Page(caps=caps, tokens=tokens, cost=cost).model_dump_json())

    def admit(self, provider: str, halt: threading.Event) -> None:
        """Returns when a request may be sent. No turn is booked ahead, so a hold applies to all who wait."""
        while True:
            with self._writing() as page:
                if self.stopped:
                    raise HaltedError
                if page.cap_reached:
                    raise CapReachedError(page.cap_reached)
                if (wait := page.next_request.get(provider, 0) - time.time()) <= 0:
                    rates = page.caps.rate_limit
                    if rate := rates.get(provider, rates.get(ANY_PROVIDER)):
                        page.next_request[provider] = time.time() + 60 / rate
                    return
            self.sleep(wait, halt)

    def hold(self, provider: str, seconds: float) -> None:
        with self._writing() as page:
            page.next_request[provider] = max(page.next_request.get(provider, 0), time.time() + seconds)

    def charge(self, reply: Reply) -> None:
        # The reply must reach its journal, from which the next command counts again.
        with suppress(DiskFullError), disk_errors(), self._writing() as page:
            page.tokens += reply.tokens
            page.cost += reply.cost or 0

    def stop(self, reason: str) -> None:
        """The first reason stands. This takes no lock, so a signal's handler may call it."""
        with suppress(OSError), self._stop_file.open("x", encoding="utf-8", errors="replace") as file:
            file.write(reason)

    def sleep(self, seconds: float, halt: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if halt.wait(min(left, _LOOK_EVERY_S)) or self.stopped:
                raise HaltedError

    @property
    def stopped(self) -> str | None:
        """Why, if it is."""
        return self._stop_file.read_text(encoding="utf-8") if self._stop_file.exists() else None

    @property
    def cap_reached(self) -> str | None:
        return self._read().cap_reached

    @property
    def _stop_file(self) -> Path:
        return self.file.with_suffix(".stop")

    def _read(self) -> _Page:
        return _Page.model_validate_json(self.file.read_bytes())

    def _lock(self) -> FileLock:
        return FileLock(self.file.with_suffix(".lock"))

    @contextmanager
    def _writing(self) -> Iterator[_Page]:
        with self._lock():
            before = (page := self._read()).model_dump_json()
            yield page
            if (after := page.model_dump_json()) != before:
                write_atomically(self.file, after)
