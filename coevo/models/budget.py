"""A budget: caps on tokens and cost, a pace for each provider, and the word to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel, Field, PositiveFloat

from coevo.disk import disk_errors
from coevo.errors import DiskFullError
from coevo.models.usage import Usage
from coevo.settings import Settings
from coevo.store import Record, load, save

ANY_PROVIDER = ""
_LOOK_EVERY_S = 0.5


class CapReachedError(Exception):
    """The job has spent what it may. The message names the flag that raises the cap."""

    @property
    def sentence(self) -> str:
        return f"A cap was reached {str(self).partition('reached ')[2]}. Run it again to go on."


class HaltedError(Exception):
    """The job is ending for a reason that arose elsewhere."""


class Caps(Record, allow_inf_nan=False, validate_by_name=True):
    tokens: int | None = Field(default=None, gt=0, validation_alias="max_batch_tokens")
    cost: float | None = Field(default=None, gt=0, validation_alias="max_batch_cost")
    rate_limit: dict[str, PositiveFloat] = Field(default={})
    """Requests a minute, by provider."""
    of_batch: bool = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(tokens=settings.max_tokens_total, cost=settings.max_cost, of_batch=False)

    def reached(self, tokens: int, cost: float) -> str | None:
        whose = "the batch's" if self.of_batch else "the"
        if self.tokens and tokens >= self.tokens:
            flag = "--max-batch-tokens" if self.of_batch else "--max-tokens-total"
            return f"{whose} token cap was reached ({flag} {self.tokens})"
        if self.cost and cost >= self.cost:
            return f"{whose} cost cap was reached (--max-{'batch-' * self.of_batch}cost {self.cost:g})"
        return None


class _Account(BaseModel):
    caps: Caps = Caps()
    tokens: int = 0
    cost: float = 0
    next_request: dict[str, float] = {}
    """By provider, in seconds since the epoch."""


class Budget:
    """Given a file, it is kept there, so that a batch's threads and machines share it in the same way."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self._lock = FileLock(file.with_suffix(".lock")) if file else threading.Lock()
        self._account = _Account()
        self._reason: str | None = None
        self.charged = Usage()
        """Through this object."""

    def open(self, caps: Caps, used: Usage) -> Self:
        self._account = _Account(caps=caps, tokens=used.capped_tokens, cost=used.cost)
        if self.file:
            with self._lock:
                self.file.with_suffix(".stop").unlink(missing_ok=True)
                save(self.file, self._account)
        return self

    def check(self) -> None:
        if self.stopped:
            raise HaltedError
        if reason := self.cap_reached:
            raise CapReachedError(reason)

    def admit(self, provider: str, halt: threading.Event) -> None:
        """Returns when a request may be sent. No turn is booked ahead, so a hold applies to all who wait."""
        while True:
            self.check()
            with self._changing() as account:
                if (wait := account.next_request.get(provider, 0) - time.time()) <= 0:
                    rates = account.caps.rate_limit
                    if rate := rates.get(provider, rates.get(ANY_PROVIDER)):
                        account.next_request[provider] = time.time() + 60 / rate
                    return
            self.sleep(wait, halt)

    def hold(self, provider: str, seconds: float) -> None:
        with self._changing() as account:
            account.next_request[provider] = max(account.next_request.get(provider, 0), time.time() + seconds)

    def charge(self, usage: Usage) -> None:
        # The reply is in its journal, from which the next command counts again.
        with suppress(DiskFullError), disk_errors(), self._changing() as account:
            account.tokens += usage.capped_tokens
            account.cost += usage.cost
            self.charged += usage

    def stop(self, reason: str) -> None:
        """The first reason stands. This takes no lock, so a signal's handler may call it."""
        if not self.file:
            self._reason = self._reason or reason
            return
        with suppress(OSError), self.file.with_suffix(".stop").open("xb") as file:
            file.write(reason.encode(errors="replace"))

    def sleep(self, seconds: float, halt: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if halt.wait(min(left, _LOOK_EVERY_S)) or self.stopped:
                raise HaltedError

    @property
    def stopped(self) -> str | None:
        """Why, if it is."""
        file = self.file and self.file.with_suffix(".stop")
        return file.read_text(encoding="utf-8") if file and file.exists() else self._reason

    @property
    def cap_reached(self) -> str | None:
        account = load(self.file, _Account) if self.file else self._account
        return account.caps.reached(account.tokens, account.cost)

    @contextmanager
    def _changing(self) -> Iterator[_Account]:
        with self._lock:
            account = load(self.file, _Account) if self.file else self._account
            before = account.model_copy(deep=True)
            yield account
            if self.file and account != before:
                save(self.file, account)
