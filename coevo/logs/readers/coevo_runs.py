"""coevo's own runs, rollouts and solved tasks: the workers' conversations, and one bit of the verdict."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from coevo.logs.episodes import Episode
from coevo.logs.readers.atif import Atif
from coevo.logs.readers.format_detection import contents
from coevo.logs.session import Session
from coevo.runs.folder import TRAJECTORY, TRIAL, RunFolder
from coevo.runs.records import Result
from coevo.sandbox.base import MOUNTS
from coevo.store import load, read_text

SOLVED = "solved.json"

_EVOLUTION = "evolution"
_OFFERED = re.compile(rf"read {MOUNTS}/skills/([\w-]+)/SKILL\.md")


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
    parts += [
        (file.stem, [file], _last_rehearsal(run, result) if file is rehearsals[-1] else None)
        for file in rehearsals
    ]
    info = run.info()
    for name, conversations, passed in parts:
        session = Atif().read(*conversations)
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
    rehearsed = (int(file.parent.name) for file in run.path.glob(f"candidates/*/{run.rehearsal(0).name}"))
    return result.rehearsed if max(rehearsed, default=None) == result.candidate else None


def _conversation(folder: Path, distinction: str) -> Session:
    """Two attempts may have gone word for word alike. Neither records its time."""
    session = Atif().read(folder / TRAJECTORY)
    session.identity += (distinction,)
    session.note_time(datetime.fromtimestamp((folder / TRAJECTORY).stat().st_mtime, UTC).isoformat())
    return session
