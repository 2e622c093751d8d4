"""What this package needs of a sandbox. The caller supplies a fresh one, with the outputs in it."""

from collections.abc import Mapping
from typing import Protocol

SUITE = "/suite"
TESTS = "/tests"
VERIFIER = "/verifier"
VERDICTS = "/logs/verifier"
"""Where tests leave their verdict. No result may bring anything to this folder."""


class Ran(Protocol):
    @property
    def output(self) -> str: ...

    @property
    def status(self) -> str: ...


class Content(Protocol):
    @property
    def text(self) -> str: ...


class Box(Protocol):
    def run(self, command: str) -> Ran: ...

    def read(self, folder: str) -> Mapping[str, Content]: ...
