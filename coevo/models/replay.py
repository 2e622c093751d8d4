"""A model that answers from the journal of an earlier run."""

from collections.abc import Sequence
from pathlib import Path

from coevo.errors import InputError, UnavailableError
from coevo.models.journal import JOURNAL_FILE, read_journal
from coevo.models.reply import Message, Place, Reply


class Replay:
    def __init__(self, source: Path) -> None:
        self._file = source / JOURNAL_FILE if source.is_dir() else source
        if not self._file.is_file():
            raise InputError(f"{self._file}: no such journal. --replay takes a run folder or its journal.")
        self._replies = {exchange.place: exchange.reply for exchange in read_journal(self._file)}

    def complete(self, place: Place, messages: Sequence[Message]) -> Reply:
        if place not in self._replies:
            raise UnavailableError(
                f"{self._file} has no reply for {place}: this run has left the recorded one. "
                "Replay needs the same task and settings."
            )
        return self._replies[place].model_copy(update={"cost": 0.0})
