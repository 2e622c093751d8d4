"""Folders that are read as a whole: coevo's runs, rollouts and solved tasks, and Harbor's trials.

Of coevo's own, only the workers' conversations are read, and one bit of the verdict.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from coevo.errors import InputError
from coevo.logs.episodes import Episode
from coevo.logs.readers.atif import Atif
from coevo.logs.readers.format_detection import KNOWN, contents, may_be_a_log, read_session
from coevo.logs.redaction import Excerpt
from coevo.logs.session import LONGEST_REQUEST, Session
from coevo.models.journal import JOURNAL_FILE
from coevo.runs.folder import TRAJECTORY, TRIAL, RunFolder
from coevo.runs.records import Result
from coevo.sandbox.base import MOUNTS
from coevo.store import load, read_text

SOLVED = "solved.json"

_EVOLUTION = "evolution"
_OFFERED = re.compile(rf"read {MOUNTS}/skills/([\w-]+)/SKILL\.md")
AGENT, RESULT = "agent", "result.json"


class _Kept(Atif):
    kept_by_coevo = True


class _Solved(BaseModel):
    """What is read of `Solved`, whose package this one may not import."""

    passed: bool | None
    skill: str | None = None
    outcome: str = ""
    way: str = "reused"
    run_dir: str = ""


class _Rollout(BaseModel):
    """What is read of an evaluation's trial.json."""

    outcome: str
    instance: str | None
    seconds: float = 0
    opened: bool | None = None
    ran: bool | None = None


def read_run(folder: Path) -> Iterator[Episode | None]:
    """The generator's work is one episode, and each rehearsal another."""
    run = RunFolder(folder)
    if run.trajectories not in contents(run.path)[1] or (result := run.result()) is None:
        return
    files = sorted(contents(run.trajectories)[0], key=lambda file: (len(file.name), file.name))
    rehearsals = [file for file in files if file.match("fresh_agent-*.json")]
    verdict = None if result.outcome == "unverified" else result.passed
    parts = [("generator", [file for file in files if file.match("generator-*.json")], verdict)]
    for file in rehearsals:
        parts.append((file.stem, [file], _last_rehearsal(run, result) if file is rehearsals[-1] else None))
    info = run.info()
    for name, conversations, passed in parts:
        session = _Kept().read(*conversations)
        session.identity = (info.task.digest, info.started.isoformat(), name)
        session.note_time(info.started.isoformat())
        yield session.episode(passed)


def read_rollout(folder: Path) -> Iterator[Episode | None]:
    """Of an evaluation. The hidden instances stay unseen."""
    rollout = load(folder / TRIAL, _Rollout)
    if rollout.outcome != "error" and rollout.instance is None:
        session = _conversation(folder, str(rollout.seconds))
        if rollout.opened or rollout.ran:
            session.note_skills(_OFFERED.findall(read_text(folder / TRAJECTORY))[:1])
        yield session.episode(rollout.outcome == "passed")


def read_solved(folder: Path) -> Iterator[Episode | None]:
    """The attempt with the bank's skill, and the run that followed if it failed."""
    solved = load(folder / SOLVED, _Solved)
    session = _conversation(folder, solved.run_dir)
    if solved.way == "refined":  # the verdict is of the new version
        yield session.episode(False)
    else:
        session.note_skills([solved.skill] if solved.skill else [])
        yield session.episode(None if solved.outcome in ("unchecked", "unverified") else solved.passed)
    if (run := folder / _EVOLUTION) in contents(folder)[1]:
        yield from read_run(run)


def _last_rehearsal(run: RunFolder, result: Result) -> bool | None:
    """The result tells only how the frozen candidate's went."""
    if result.rehearsal and not result.rehearsal.loaded:  # then it is not the work that failed
        return None
    rehearsed = (int(file.parent.name) for file in run.path.glob(f"candidates/*/{run.rehearsal(0).name}"))
    return result.rehearsed if max(rehearsed, default=None) == result.candidate else None


def _conversation(folder: Path, distinction: str) -> Session:
    """Two attempts may have gone word for word alike. Neither records its time."""
    session = _Kept().read(folder / TRAJECTORY)
    session.identity += (distinction,)
    session.note_time(datetime.fromtimestamp((folder / TRAJECTORY).stat().st_mtime, UTC).isoformat())
    return session


class _Verdict(BaseModel):
    rewards: dict[str, float | None] | None = None


class _Trial(BaseModel):
    verifier_result: _Verdict | None = None
    started_at: str | None = None


def read_trial(folder: Path) -> Iterator[Episode | None]:
    """Of Harbor or SkillsBench: one session, kept in several forms, and its reward."""
    files, result = _files_below(folder / AGENT), load(folder / RESULT, _Trial)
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


LAYOUTS: tuple[tuple[set[str], Callable[[Path], Iterable[Episode | None]]], ...] = (
    ({"run.json", JOURNAL_FILE}, read_run),
    ({SOLVED, TRAJECTORY}, read_solved),
    ({TRIAL, TRAJECTORY}, read_rollout),
    ({JOURNAL_FILE, TRAJECTORY}, lambda _: ()),  # a rollout with no verdict, maybe on a hidden instance
    ({f"{AGENT}/", RESULT}, read_trial),
)
"""A folder that holds these names is read as a whole, and nothing else in it is."""
