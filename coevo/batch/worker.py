"""One run of a batch, as a thread or a cluster's worker does it. Doing it twice does no harm."""

import shutil
import time
import traceback
from pathlib import Path

from filelock import FileLock

from coevo.bank.add_skill import register
from coevo.bank.find_skill import Finder
from coevo.bank.starting_point import bank_for, starting_point
from coevo.batch.folder import CHANGEABLE, BatchFolder, Note
from coevo.disk import disk_errors
from coevo.engine.driver import resume_run, start_run
from coevo.engine.progress import OnProgress
from coevo.errors import CoevoError, DiskFullError, InputError, UnavailableError
from coevo.models.budget import HaltedError
from coevo.models.endpoint import reachable_models
from coevo.runs.records import Progress
from coevo.runs.starting_skill import PriorWork
from coevo.settings import Settings
from coevo.store import save
from coevo.task.load import load_task
from coevo.task.task_set import Job


def work(folder: Path, job: Job) -> None:
    """What goes wrong with this run is noted. What would go wrong with every run is raised."""
    batch = BatchFolder(folder)
    for needed in (batch.info_file, job.path.parent):
        if not needed.exists():
            raise UnavailableError(f"A worker cannot see {needed}. Give every machine the same paths.")
    settings = batch.info().settings
    if not settings.replay:
        reachable_models(settings)
    elif (recorded := BatchFolder(settings.replay)).info_file.exists():
        settings = settings.updated({"replay": recorded.run(job).path})
    # This waits, since a worker that was given up for lost may be at it still.
    with disk_errors(batch.path), FileLock(batch.note_file(job).with_suffix(".lock")):
        _run_and_note(batch, job, settings)


def _run_and_note(batch: BatchFolder, job: Job, settings: Settings) -> None:
    note = batch.note(job) if batch.has_begun(job) else Note()
    started = time.monotonic() - note.seconds

    def update_note(**changes: object) -> None:
        nonlocal note
        note = Note.model_validate({**dict(note), **changes, "seconds": time.monotonic() - started})
        save(batch.note_file(job), note)

    def on_progress(progress: Progress) -> None:
        update_note(**vars(progress))
        if batch.budget.stopped:
            raise HaltedError

    update_note(trouble=None, reason="")
    try:
        with disk_errors():
            _run(batch, job, settings, on_progress)
    except DiskFullError:
        raise
    except HaltedError:
        pass
    except CoevoError as error:
        is_refusal = isinstance(error, InputError) and not batch.has_begun(job)
        update_note(trouble="refused" if is_refusal else "error", reason=str(error))
    except Exception as error:  # noqa: BLE001 (even a bug of ours must not stop the other runs)
        update_note(trouble="error", reason=f"{error!r}\n{traceback.format_exc()}")
    finally:
        update_note(steps=())


def _run(batch: BatchFolder, job: Job, settings: Settings, on_progress: OnProgress) -> None:
    run = batch.run(job)
    if batch.has_begun(job):
        register(resume_run(run, settings.model_dump(include=set(CHANGEABLE)), on_progress, batch.budget))
        return
    shutil.rmtree(run.path, ignore_errors=True)
    task, prior = load_task(job.path, settings.allow_env), PriorWork()
    if settings.bank:
        view = bank_for(task, settings).now().at(batch.info().bank_state)
        prior = starting_point(Finder(view, batch.bank_index), task)
    register(start_run(task, settings, run, prior, on_progress, batch.budget))
