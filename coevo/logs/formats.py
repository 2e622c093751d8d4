"""Telling a log's format by what it holds, whatever its name."""

from itertools import islice
from pathlib import Path

from coevo.logs.atif import Atif
from coevo.logs.claude_code import ClaudeCode
from coevo.logs.codex import Printed, Rollout
from coevo.logs.gemini_cli import GeminiCli
from coevo.logs.reader import Reader
from coevo.logs.records import read_records
from coevo.logs.session import Session

KNOWN = "Claude Code, Codex, Gemini CLI or ATIF"

_READERS: tuple[type[Reader], ...] = (ClaudeCode, Rollout, Printed, GeminiCli, Atif)
_PRINTED = ("claude-code.txt", "codex.txt")
"""Where Harbor keeps what an agent printed."""
_OPENING = 500
"""Lines within which a log shows its format. Bookkeeping and warnings may come first."""


def read_session(file: Path) -> Session | None:
    """None if the file is no log."""
    opening = filter(None, islice(read_records(file), _OPENING))
    kind = next((kind for record in opening for kind in _READERS if kind.knows(record)), None)
    return read_with(kind(), file) if kind else None


def read_with(reader: Reader, *files: Path) -> Session:
    for file in files:
        for record in read_records(file):
            reader.take(record)
    return reader.session


def may_be_a_log(file: Path) -> bool:
    """For a file that was not named itself."""
    return file.name.endswith((".json", ".jsonl", ".jsonl.zst")) or file.name in _PRINTED
