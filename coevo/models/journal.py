"""The journal: each exchange with a model, on disk before its reply is used; and its replay."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from coevo.errors import InputError, UnavailableError, explain
from coevo.models.pictures import PictureStore, StoredPicture
from coevo.models.reply import Cursor, Reply
from coevo.store import FORMAT, Record, Text, write_atomically

JOURNAL_FILE = "journal.jsonl"
ROLLOUTS = "rollouts"
"""In a job's folder. Each rollout on a case has a folder below it, with a journal of its own."""

_UNSEEN = {
    "blind": "[Not shown: your model cannot see images. Use commands to find out what such a file holds.]",
    "refused": "[Not shown: your model's provider refused. Use commands to find out what such a file holds.]",
}


def prompt_number(turn: int) -> int:
    """A conversation's messages are numbered from 1: a prompt, its reply, the next prompt."""
    return 2 * turn - 1


def message_name(number: int) -> str:
    return f"{'prompt' if number % 2 else 'reply'} {(number + 1) // 2}"


class Summary(Record):
    """What the model is shown from now on, in place of the messages from `first` to `last`."""

    first: int
    last: int
    text: str

    @property
    def title(self) -> str:
        return "summary of " + " to ".join(map(message_name, sorted({self.first, self.last})))


class Question(Record):
    place: Cursor
    system: str | None = None
    """Set on a conversation's first turn, and when the model begins or ceases to be offered tools."""
    results: tuple[Text, ...] = ()
    """What came of each call in the reply before."""
    prompt: str
    """Holds what came of the reply before, if that called no tool."""
    images: tuple[StoredPicture, ...] = ()
    unseen: Literal["blind", "refused"] | None = None
    """Why the images were not shown."""
    cuts: dict[int, int] = Field(default={})
    """The tokens to which prompts are cut from now on, by their numbers."""

    @property
    def told(self) -> str:
        return f"{self.prompt}\n\n{_UNSEEN[self.unseen]}".lstrip() if self.unseen else self.prompt


class Exchange(Question):
    reply: Reply
    summary: Summary | None = None
    """Set if this is no turn of the conversation, but a call that made room for the turn at `place`."""

    @property
    def is_void(self) -> bool:
        """An empty reply counts as spent, but is no part of the conversation, and its turn is asked again."""
        return bool(self.reply.empty_because) and not self.summary

    @property
    def full_prompt(self) -> str:
        """For a reader: with its images by name, and what was cut."""
        images = (f"[image {image.name}: {image.file}]" for image in self.images)
        cuts = (f"[{message_name(n)} is cut to {to} tokens from here on]" for n, to in self.cuts.items())
        return "\n\n".join(filter(None, [self.told, *images, *cuts]))


def read_journal(file: Path) -> Iterator[Exchange]:
    *lines, _torn = file.read_bytes().split(b"\n")  # a last line with no end was cut short by a crash
    for number, line in enumerate(lines, start=1):
        try:
            yield Exchange.model_validate_json(line)
        except ValidationError as error:
            raise InputError(f"{file}, line {number}: not a journal entry ({explain(error)}).") from error


def journals_in(folder: Path) -> list[Path]:
    """A job's own, and those of its rollouts on cases."""
    return [folder / JOURNAL_FILE, *sorted(folder.glob(f"{ROLLOUTS}/*/*/*/{JOURNAL_FILE}"))]


def has_replies(file: Path) -> bool:
    """Empty ones do not count, so work that got no others may begin again with another model."""
    if not file.is_file():
        return False
    with file.open("rb") as lines:  # not parsed, since a batch asks this often
        return any(b'"empty_because":"' not in line for line in lines)


class Journal:
    def __init__(self, file: Path, transcripts: Path) -> None:
        self._file = file
        self._transcripts = transcripts
        self._lock = threading.Lock()
        self.folder = file.parent
        self.picture_store = PictureStore(file.parent)
        self._conversations: dict[tuple[str, int], list[Exchange]] = {}
        self._void: list[Exchange] = []
        self.folder.mkdir(parents=True, exist_ok=True)
        file.touch()
        for exchange in read_journal(file):
            self._remember(exchange)
        os.truncate(file, file.read_bytes().rfind(b"\n") + 1)

    def get(self, place: Cursor) -> Exchange | None:
        return next((e for e in reversed(self.history(place)) if e.place == place and not e.summary), None)

    def exchanges(self) -> list[Exchange]:
        return [exchange for conversation in self.conversations() for exchange in conversation]

    def replies(self) -> list[Reply]:
        """All that were paid for, empty ones too."""
        return [exchange.reply for exchange in (*self.exchanges(), *self._void)]

    def history(self, place: Cursor) -> list[Exchange]:
        """All that is on record of the conversation that `place` is in, summaries too."""
        with self._lock:
            return list(self._conversations.get((place.role, place.conversation), ()))

    def conversations(self) -> list[list[Exchange]]:
        """The history of each, in the order in which they began."""
        with self._lock:
            return [list(conversation) for conversation in self._conversations.values()]

    def add(self, exchange: Exchange) -> None:
        with self._lock, self._file.open("ab") as stream:
            stream.write(exchange.model_dump_json().encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())
            self._remember(exchange)
        if not exchange.is_void:
            self._transcribe(exchange.place)

    def _remember(self, exchange: Exchange) -> None:
        place = exchange.place
        if exchange.is_void:
            self._void.append(exchange)
        else:
            self._conversations.setdefault((place.role, place.conversation), []).append(exchange)

    def _transcribe(self, place: Cursor) -> None:
        sections = (section for exchange in self.history(place) for section in _sections(exchange))
        text = "\n\n".join(f"# ===== {title} =====\n\n{body}" for title, body in sections)
        write_atomically(self._transcripts / f"{place.role}-{place.conversation}.md", text)


def _sections(exchange: Exchange) -> Iterator[tuple[str, str]]:
    if exchange.summary:
        yield exchange.summary.title, exchange.summary.text
        return
    if exchange.system:
        yield "system", exchange.system
    yield (
        f"prompt {exchange.place.turn}",
        "\n\n".join(filter(None, [*exchange.results, exchange.full_prompt])),
    )
    yield f"reply {exchange.place.turn}", exchange.reply.full_text


class Replay:
    """Answers from the journal of an earlier run."""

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
        exchanges = (exchange for turn in self._turns.values() for exchange in turn)
        return any(text in told for exchange in exchanges for told in (exchange.prompt, *exchange.results))

    def turn(self, place: Cursor) -> list[Exchange]:
        """The summaries that made room for a turn, and then the turn."""
        if place not in self._turns or self._turns[place][-1].summary:
            raise UnavailableError(
                f"{self._file} has no reply for {place}: this run has left the recorded one. "
                "Replay needs the same task and settings."
            )
        return self._turns[place]
