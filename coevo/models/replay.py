"""A model that answers from the journal of an earlier run."""

from pathlib import Path

from coevo.errors import InputError, UnavailableError
from coevo.models.journal import JOURNAL_FILE, Exchange, read_journal
from coevo.models.reply import Cursor
from coevo.store import FORMAT


class Replay:
    def __init__(self, source: Path) -> None:
        self._file = source / JOURNAL_FILE if source.is_dir() else source
        if not self._file.is_file():
            raise InputError(f"{self._file}: no such journal. --replay takes a run folder or its journal.")
        self._turns: dict[Cursor, list[Exchange]] = {}
        for exchange in read_journal(self._file):
            if exchange.is_void:
                continue
            free = exchange.model_copy(update={"reply": exchange.reply.model_copy(update={"cost": 0.0})})
            self._turns.setdefault(exchange.place, []).append(free)
        self.format = min((turn[-1].reply.format for turn in self._turns.values()), default=FORMAT)

    def mentions(self, text: str) -> bool:
        return any(text in exchange.prompt for turn in self._turns.values() for exchange in turn)

    def turn(self, place: Cursor) -> list[Exchange]:
        """The summaries that made room for a turn, and then the turn."""
        if place not in self._turns or self._turns[place][-1].summary:
            raise UnavailableError(
                f"{self._file} has no reply for {place}: this run has left the recorded one. "
                "Replay needs the same task and settings."
            )
        return self._turns[place]
