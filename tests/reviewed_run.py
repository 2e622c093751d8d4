"""A run's folder with made-up rollouts, for what only reads them."""

import io
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from coevo.runs.case_records import ARCHIVE, RESULT, WORK, CaseCheck, CaseResult, Output, Work
from coevo.runs.folder import RunFolder
from coevo.runs.records import RunInfo, TaskReference
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.store import save


def begun(folder):
    run, task = RunFolder(folder), TaskReference(name="replies", digest="0")
    save(run.info_file, RunInfo(started=datetime.now(UTC), task=task, task_path=folder, settings=Settings()))
    return run


def ruling(expectation, status="passed", **more):
    return CaseCheck(name="expect", by="model", status=status, expectation=expectation, **more)


def rollout(
    run, case, *outputs, arm="candidate-1", repeat=1, checks=(), files=(), request="Answer.", asked=""
):
    """An output that is a string is the reply. Gives its place."""
    place = Path("rollouts", case + asked, arm, str(repeat))
    made = [Output(path="/reply.md", change="reply", text=o) if isinstance(o, str) else o for o in outputs]
    made += [Output(path=name, change="added", text=None) for name in files]
    save(run.path / place / WORK, Work(request=request, workdir="/app", inputs={}, outputs=made))
    result = CaseResult(case=case, arm=arm, repeat=repeat, place=place, held_out=False, checks=checks)
    save(run.path / place / RESULT, result)
    if files:
        Snapshot.write(run.path / place / ARCHIVE, (("added", _entry(*file)) for file in files.items()))
    return place.as_posix()


def _entry(name, data):
    (info := tarfile.TarInfo(f"app/{name}")).size = len(data)
    return info, io.BytesIO(data)
