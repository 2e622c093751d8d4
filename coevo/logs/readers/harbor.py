"""A trial of Harbor or SkillsBench: one session, kept in several forms, and its reward."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from coevo.errors import InputError
from coevo.logs.episodes import Episode
from coevo.logs.readers.format_detection import KNOWN, contents, may_be_a_log, read_session
from coevo.logs.redaction import Excerpt
from coevo.logs.session import LONGEST_REQUEST, Session
from coevo.store import load, read_text

AGENT, RESULT = "agent", "result.json"


class _Verdict(BaseModel):
    rewards: dict[str, float | None] | None = None


class _Result(BaseModel):
    verifier_result: _Verdict | None = None
    started_at: str | None = None


def read_trial(folder: Path) -> Iterator[Episode | None]:
    files, result = _files_below(folder / AGENT), load(folder / RESULT, _Result)
    logs = sorted(filter(may_be_a_log, files), key=_rank)
    sessions = (session for session in map(read_session, logs) if session and not session.is_subagent)
    if (session := next(sessions, None)) is None:
        raise InputError(f"{folder / AGENT} holds no log of {KNOWN}.")
    session.note_time(result.started_at)
    commands = [file for file in files if file.name == "command.txt"]
    request = session.request or _request_in_commands(commands) or _request_in_logs(sessions)
    rewards = (result.verifier_result and result.verifier_result.rewards) or {}
    scores = [rewards["reward"]] if "reward" in rewards else list(rewards.values())
    passed = all(score is not None and score >= 1 for score in scores)
    yield session.episode(passed if scores and None not in scores else None, request)


def _files_below(folder: Path) -> list[Path]:
    files, folders = contents(folder)
    return files + [file for each in folders for file in _files_below(each)]


def _rank(log: Path) -> tuple[bool, bool]:
    """The agent's own file is the fullest, then what it printed, then Harbor's rendering of either."""
    return log.name.startswith("trajectory"), log.suffix == ".txt"


def _request_in_commands(commands: list[Path]) -> Excerpt | None:
    """What an agent prints leaves out the prompt, which is on its command line."""
    given: list[str] = []
    for command in map(read_text, commands):
        if command.lstrip().startswith(("claude", "codex")) or "| tee " in command:
            with suppress(ValueError):
                given += (word for flag, word in pairwise(shlex.split(command)) if flag in ("-p", "--"))
    return Excerpt.of(max(given, key=len), LONGEST_REQUEST) if any(given) else None


def _request_in_logs(others: Iterator[Session]) -> Excerpt | None:
    with suppress(InputError):  # a damaged second form must not cost the first
        return next((session.request for session in others if session.request), None)
    return None
