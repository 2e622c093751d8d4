"""The receipt: all that the loop ever learns from the oracle."""

import hashlib
from typing import Self

from pydantic import BaseModel


class Receipt(BaseModel, frozen=True):
    passed: bool
    mac: str
    """The SHA-256 that ties the verdict to one skill and one oracle. Stored manifests fix the name."""
    oracle: str | None = None
    """The hidden tests' digest. An older receipt has none, and a keyed hash that cannot be checked."""

    @classmethod
    def issue(cls, *, skill: str, oracle: str, passed: bool) -> Self:
        message = f"coevo receipt 2\n{skill}\n{oracle}\n{passed}".encode()
        return cls(passed=passed, mac=hashlib.sha256(message).hexdigest(), oracle=oracle)

    def holds_for(self, skill: str) -> bool:
        return self.oracle is None or self == self.issue(skill=skill, oracle=self.oracle, passed=self.passed)
