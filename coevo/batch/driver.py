"""Handing out a batch's runs, and keeping its results up to date."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from coevo.batch.folder import BatchFolder, Note
from coevo.batch.results import Results, Row
from coevo.batch.work import work
from coevo.errors import CoevoError, DiskFullError, UnavailableError
from coevo.models.budget import Caps
from coevo.task.task_set import Job

OnChange = Callable[[Results, Sequence[Row], dict[Job, Note]], None]
"""Gets the results so far, the runs that have just ended, and those under way."""

_TO_DO = ("pending", "capped", "error", "refused")
_LOOK_EVERY_S = 0.5


def run_batch(
    batch: BatchFolder,
    jobs: Sequence[Job],
    caps: Caps,
    pool: Executor,
    at_a_time: int,
    on_change: OnChange,
) -> Results:
    """The caller holds the folder. Raises, with all work saved, if something stops the whole batch."""
    settings, budget = batch.info().settings, batch.budget
    tries = 1 if settings.mode == "open" or settings.one_pass else settings.max_oracle_rounds
    budget.open(caps, *batch.spent())
    rows = {job: batch.row(job) for job in sorted(jobs, key=lambda job: (job.name, job.repeat))}
    waiting = deque(job for job in jobs if not job.refusal and rows[job].outcome in _TO_DO)
    rows |= {job: rows[job].model_copy(update={"outcome": "pending", "reason": ""}) for job in waiting}
    running: dict[Future[None], Job] = {}

    def publish() -> Results:
        batch.publish(results := Results.of(list(rows.values()), tries))
        return results

    results = publish()
    try:
        while True:
            while waiting and len(running) < at_a_time and not (budget.stopped or budget.cap_reached):
                job = waiting.popleft()
                running[pool.submit(work, batch.path, job)] = job
            if not running:
                break
            done, _ = wait(running, _LOOK_EVERY_S, FIRST_COMPLETED)
            finished = {running.pop(future): future for future in done}
            ended = {job: _ending(batch, job, future) for job, future in finished.items()}
            if ended:
                rows |= ended
                results = publish()
            on_change(results, list(ended.values()), {job: batch.note(job) for job in running.values()})
    except BaseException as error:
        budget.stop(repr(error))
        raise
    if budget.stopped:
        raise UnavailableError(budget.stopped)
    unstarted = {"outcome": "capped", "reason": budget.cap_reached}
    rows |= {job: batch.row(job).model_copy(update=unstarted) for job in waiting}
    return publish()


def _ending(batch: BatchFolder, job: Job, future: Future[None]) -> Row:
    error = UnavailableError("The Dask scheduler is gone.") if future.cancelled() else future.exception()
    if isinstance(error, DiskFullError):  # the budget may have no space for the reason
        raise error
    if isinstance(error, CoevoError):
        batch.budget.stop(str(error))
    elif error:  # such as Dask's, for a run that has outlived several workers
        return Row.model_validate({**dict(batch.row(job)), "outcome": "error", "reason": repr(error)})
    return batch.row(job)
