"""What the readers of all formats share: JSON records in bounded memory, and a user's own words."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, ClassVar

import zstandard
from pydantic import ValidationError
from pydantic_core import from_json

from coevo.errors import InputError, file_errors
from coevo.logs.session import Session

Record = dict[str, Any]

LONGEST = 50_000_000
"""Of a line or a document, in characters."""
_PIECE = 1_000_000
_SIGN_OF_A_LOG = re.compile(r'"sessionId"|"ATIF-')
_TAGS = (
    # Claude Code
    *("system-reminder", r"ide_\w+", r"local-command-\w+", "task-notification", r"bash-std\w+"),
    # Codex
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification", "skill"),
    # Gemini CLI
    *("session_context", "hook_context"),
)
_TAGGED = re.compile(rf"(?:^|(?<=>))[ \t]*<({'|'.join(_TAGS)})>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
_WHOLE_MESSAGES = (
    "Caveat: The messages below were generated",
    "# AGENTS.md instructions",
    "Base directory for this skill:",
    "<permissions instructions>",
)
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_BUILT_IN = ("init", "review", "security-review", "pr-comments", "compact", "clear", "exit", "model", "help")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)


def read_records(file: Path) -> Iterator[Record | None]:
    """One a line, or one document. None stands for what is cut off, damaged or too long."""
    opener: Any = zstandard.open if file.suffix == ".zst" else open
    try:
        with file_errors(file), opener(file, "rt", encoding="utf-8-sig", errors="replace") as stream:
            first = next((line for line in _lines(stream) if line.strip()), "")
            is_partial = ".json" in file.suffixes and first.startswith("{") and not _parsed(first)
            if first.strip() == "{" or is_partial:
                yield from _document(first + stream.read(_PIECE), stream, file)
            else:
                yield _parsed(first)
                yield from (_parsed(line) for line in _lines(stream) if not line.isspace())
    except zstandard.ZstdError:
        yield None


def text_of(content: Any) -> str:
    """The words of a message or a result, which every format gives as text or as a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return "" if content is None else str(content)


def _lines(stream: IO[str]) -> Iterator[str]:
    while line := stream.readline(LONGEST):
        if len(line) == LONGEST and not line.endswith("\n"):
            line = line[:_PIECE]
            while (rest := stream.readline(_PIECE)) and not rest.endswith("\n"):
                pass
        yield line


def _document(text: str, stream: IO[str], file: Path) -> Iterator[Record | None]:
    if len(text) > _PIECE and not _SIGN_OF_A_LOG.search(text):
        return
    text += stream.read(LONGEST)
    if len(text) > LONGEST:
        raise InputError(f"{file}: over {LONGEST // 10**6} MB, the limit for a log in one JSON document.")
    yield (whole := _parsed(text))
    if whole is None and _SIGN_OF_A_LOG.search(text):
        try:
            yield from_json(text, allow_partial=True)
        except ValueError as error:
            raise InputError(f"{file}: not valid JSON: {error}.") from error


def _parsed(text: str) -> Record | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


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


def without_boilerplate(message: str) -> str:
    if message.lstrip().startswith(_WHOLE_MESSAGES):
        return ""
    return _TAGGED.sub("", without_reminders(message)).rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()


def without_reminders(text: str) -> str:
    return _REMINDER.sub("", text)


class SlashCommandReader(Reader):
    """Understands Claude Code's markup for slash commands, which also reaches ATIF."""

    _command: str | None = None
    """The key of a slash command that the agent has not answered."""
    _answered = False

    def _note_answer(self) -> None:
        self._command, self._answered = None, True

    def _user_message(self, text: str) -> None:
        text = text.strip()
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            name, arguments = command[1], "".join(_ARGUMENTS.findall(text))
            self._command = f"command {self.session.records}"
            self.session.prompt(f"/{name} {arguments}", self._command, () if name in _BUILT_IN else [name])
        elif self._command and text.startswith("<local-command-std"):  # the program's own, and no skill
            self.session.rewind(self._command)
        elif self._answered or not text.startswith("[Request interrupted"):
            self.session.prompt(without_boilerplate(text))
