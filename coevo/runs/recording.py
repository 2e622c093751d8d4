"""A recording: the part of a run that lets it be replayed, with how it ended."""

import shutil
from pathlib import Path
from typing import Any

from coevo.errors import InputError
from coevo.models.journal import journals_in
from coevo.runs.folder import SEARCHES, RunFolder
from coevo.runs.records import Outcome
from coevo.settings import ADJUSTABLE, MACHINE, Settings
from coevo.store import FORMAT, Record, load, replace_folder, save

_FILE = "recording.json"
_NOT_RECORDED = ADJUSTABLE | MACHINE | {"bank", "replay", "searxng", "ddgs_backend", "allow_private", "docs"}
_NOT_RECORDED |= {"allow_hosts", "allow_writes", "responses"}  # a recording opens no host by itself


class Recording(Record):
    format: int = FORMAT
    replies: str = "model-written"
    settings: dict[str, Any]
    feedback: tuple[str, ...] = ()
    """Each piece was given once the run had ended. The rest is how it ended after the last."""
    outcome: Outcome
    revisions: int
    oracle_calls: int


def record(run: RunFolder, folder: Path) -> None:
    info, result = run.info(), run.result()
    if result is None or result.stopped or len(result.feedback) < len(info.feedback):
        raise InputError(f"{run.path} has not ended. Finish it with `coevo resume`.")
    replace_folder(folder, {})
    for journal in journals_in(run.path):
        (copy := folder / journal.relative_to(run.path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(journal, copy)
    if run.searches.exists():
        shutil.copytree(run.searches, folder / SEARCHES)
    if (responses := info.settings.responses or run.responses).exists():
        shutil.copytree(responses, folder / run.responses.name)
    if run.mutant_limit.exists():
        shutil.copy(run.mutant_limit, folder)
    route = info.settings.model_dump(mode="json", exclude=set(_NOT_RECORDED), exclude_defaults=True)
    ending = result.model_dump(include={"outcome", "revisions", "oracle_calls"})
    save(folder / _FILE, Recording(settings=route, feedback=info.feedback, **ending))


def read_recording(folder: Path) -> Recording:
    return load(folder / _FILE, Recording)


def recorded_feedback(source: Path) -> tuple[str, ...]:
    """`source` is what --replay names: a recording, a run, or the journal of either."""
    folder = source if source.is_dir() else source.parent
    if (folder / _FILE).is_file():
        return read_recording(folder).feedback
    return run.info().feedback if (run := RunFolder(folder)).info_file.is_file() else ()


def replaying(folder: Path, machine: Settings) -> Settings:
    """The recording fixes the route, so of `machine` only the settings for the sandbox apply."""
    recorded = read_recording(folder).settings
    return Settings(**machine.model_dump(include=set(MACHINE)), **recorded, replay=folder)
