"""Telling which files are logs, and their format by what they hold."""

from itertools import islice
from pathlib import Path

from coevo.errors import file_errors
from coevo.logs.readers.atif import Atif
from coevo.logs.readers.base import Reader, read_records
from coevo.logs.readers.claude_code import ClaudeCode
from coevo.logs.readers.codex import CodexExec, CodexSession
from coevo.logs.readers.gemini_cli import GeminiCli
from coevo.logs.session import Session

KNOWN = "Claude Code, Codex, Gemini CLI or ATIF"

_READERS: tuple[type[Reader], ...] = (ClaudeCode, CodexSession, CodexExec, GeminiCli, Atif)
_PRINTED = ("claude-code.txt", "codex.txt")
"""Where Harbor keeps what an agent printed."""
_OPENING = 500
"""Lines within which a log shows its format. Bookkeeping and warnings may come first."""


def read_session(file: Path) -> Session | None:
    """None if the file is no log."""
    opening = filter(None, islice(read_records(file), _OPENING))
    kind = next((kind for record in opening for kind in _READERS if kind.recognises(record)), None)
    return kind().read(file) if kind else None


def may_be_a_log(file: Path) -> bool:
    """For a file that was not named itself."""
    return file.name.endswith((".json", ".jsonl", ".jsonl.zst")) or file.name in _PRINTED


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its regular files, and its folders. Links are left out, since they may lead anywhere."""
    with file_errors(folder):
        paths = [path for path in sorted(folder.iterdir()) if not path.is_symlink() and path.name != ".git"]
        return [path for path in paths if path.is_file()], [path for path in paths if path.is_dir()]
