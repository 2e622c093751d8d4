"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from pydantic import ValidationError

from coevo.logs.readers.json_records import Record, read_records
from coevo.logs.session import Session


class Reader(ABC):
    agent: ClassVar[str]

    def __init__(self) -> None:
        self.session = Session(self.agent)

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Whether only a log of this format would hold the record."""

    @abstractmethod
    def _add(self, record: Record) -> None:
        """Add it to the session, or count it as unknown."""

    def read(self, *files: Path) -> Session:
        for record in (record for file in files for record in read_records(file)):
            if record is None:
                self.session.unreadable += 1
                continue
            try:
                self._add(record)
                self.session.records += 1
            except (ValidationError, RecursionError):
                self.session.unreadable += 1
        return self.session
