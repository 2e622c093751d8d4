"""The journal: each exchange with a model, on disk before its reply is used."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from coevo.errors import InputError, explain
from coevo.files import write_atomically
from coevo.models.reply import Place, Reply

JOURNAL_FILE = "journal.jsonl"


class Exchange(BaseModel):
    model_config = ConfigDict(frozen=True)

    place: Place
    system: str | None = None
    """Set on a conversation's first turn."""
    prompt: str
    """Holds what the commands of the turn before printed."""
    reply: Reply


def read_journal(file: Path) -> Iterator[Exchange]:
    *lines, _torn = file.read_bytes().split(b"\n")  # a last line with no end was cut short by a crash
    for number, line in enumerate(lines, start=1):
        try:
            yield Exchange.model_validate_json(line)
        except ValidationError as error:
            raise InputError(f"{file}, line {number}: not a journal entry ({explain(error)}).") from error


def has_replies(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


class Journal:
    def __init__(self, file: Path, transcripts: Path) -> None:
        self._file = file
        self._transcripts = transcripts
        self._lock = threading.Lock()
        file.touch()
        self._exchanges = {exchange.place: exchange for exchange in read_journal(file)}
        os.truncate(file, file.read_bytes().rfind(b"\n") + 1)

    def get(self, place: Place) -> Exchange | None:
        return self._exchanges.get(place)

    def replies(self) -> list[tuple[Place, Reply]]:
        with self._lock:
            return [(place, exchange.reply) for place, exchange in self._exchanges.items()]

    def before(self, place: Place) -> list[Exchange]:
        """The conversation so far."""
        return [self._exchanges[place.model_copy(update={"turn": turn})] for turn in range(1, place.turn)]

    def conversations(self) -> list[list[Exchange]]:
        """In the order in which they began."""
        with self._lock:
            last = {(place.role, place.conversation): place for place in self._exchanges}
        return [self.before(place.next_turn()) for place in last.values()]

    def add(self, exchange: Exchange) -> None:
        with self._lock, self._file.open("ab") as stream:
            stream.write(exchange.model_dump_json().encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())
            self._exchanges[exchange.place] = exchange
        self._transcribe(exchange.place)

    def _transcribe(self, place: Place) -> None:
        sections = []
        for exchange in self.before(place.next_turn()):
            if exchange.system:
                sections.append(f"# ===== system =====\n\n{exchange.system}")
            sections.append(f"# ===== prompt {exchange.place.turn} =====\n\n{exchange.prompt}")
            sections.append(f"# ===== reply {exchange.place.turn} =====\n\n{exchange.reply.text}")
        write_atomically(self._transcripts / f"{place.role}-{place.conversation}.md", "\n\n".join(sections))
