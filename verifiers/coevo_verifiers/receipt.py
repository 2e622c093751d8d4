"""The receipt: all that the loop ever learns from the oracle."""

import hmac
from typing import Self

from pydantic import BaseModel, ConfigDict


class Receipt(BaseModel):
    """One bit, and a keyed hash that ties it to one skill and one oracle."""

    model_config = ConfigDict(frozen=True)

    passed: bool
    mac: str

    @classmethod
    def issue(cls, key: bytes, *, skill: str, oracle: str, passed: bool) -> Self:
        """`skill` and `oracle` are hex digests. The key keeps anyone from testing guesses at the oracle."""
        message = f"coevo receipt 1\n{skill}\n{oracle}\n{passed}".encode()
        return cls(passed=passed, mac=hmac.new(key, message, "sha256").hexdigest())
