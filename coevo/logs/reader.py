"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pydantic import ValidationError

from coevo.logs.records import Record
from coevo.logs.session import Session


class Reader(ABC):
    agent: ClassVar[str]

    def __init__(self) -> None:
        self.session = Session(self.agent)

    @staticmethod
    @abstractmethod
    def knows(record: Record) -> bool:
        """Whether only a log of this format would hold the record."""

    @abstractmethod
    def _read(self, record: Record) -> None:
        """Add it to the session, or count it as unknown."""

    def take(self, record: Record | None) -> None:
        if record is None:
            self.session.unreadable += 1
            return
        try:
            self._read(record)
            self.session.records += 1
        except (ValidationError, RecursionError):
            self.session.unreadable += 1
