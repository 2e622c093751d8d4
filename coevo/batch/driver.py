"""Planning a batch, handing its runs to threads or a cluster, and keeping its results up to date."""

import json
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from coevo.bank.bank import Bank
from coevo.batch.folder import BatchFolder, BatchInfo, Note, conditions
from coevo.batch.results import BatchResults, Row, summarise
from coevo.batch.worker import work
from coevo.disk import disk_errors
from coevo.errors import CoevoError, DiskFullError, InputError, UnavailableError, explain
from coevo.files import digest
from coevo.models.budget import Caps
from coevo.models.endpoint import chosen_models, provider_of, reachable_models
from coevo.models.estimate import Estimate
from coevo.runs.estimate import estimate_run, input_bytes
from coevo.runs.prepare import require_agent
from coevo.runs.run_cases import given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.settings import Settings
from coevo.store import Record
from coevo.task.load import load_task
from coevo.task.task_set import Filters, Job, plan

OnChange = Callable[[BatchResults, Sequence[Row], dict[Job, Note]], None]
"""Gets the results so far, the runs that have just ended, and those under way."""

_TO_DO = ("pending", "capped", "error", "refused")
_LOOK_EVERY_S = 0.5
_THREADS = 4


def evolve_all(
    task_set: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    run_dir: str | os.PathLike[str] | None = None,
    **options: Any,
) -> BatchResults:
    """Evolve a skill for each task in a folder. Called again, it goes on where it was.

    `options` are named as the flags of `coevo batch`: `only`, `exclude` and `category`, each a list of
    patterns; `repeats`, `jobs` and `cluster`; `max_batch_tokens` and `max_batch_cost`; and `rate_limit`,
    which gives requests a minute by provider, with "" for any provider.

    What goes wrong with one run is in its row of the results. What stops them all is raised.
    """
    batch = Batch(Path(task_set), settings or Settings.load(), Path(run_dir) if run_dir else None, **options)
    command = f"coevo.evolve_all({str(batch.task_set)!r}, ..., run_dir={str(batch.folder.path)!r})"
    with disk_errors():
        return batch.run(command, nullcontext(lambda *_: None))


class BatchOptions(Record, extra="forbid", allow_inf_nan=False):
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    repeats: int = Field(default=1, ge=1, le=100)
    jobs: int | None = Field(default=None, ge=1, le=4096)
    cluster: str | None = None
    max_batch_tokens: PositiveInt | None = None
    max_batch_cost: PositiveFloat | None = None
    rate_limit: dict[str, PositiveFloat] = Field(default={})


class Batch:
    """Making one plans its runs, and writes nothing."""

    def __init__(self, task_set: Path, settings: Settings, run_dir: Path | None, **options: Any) -> None:
        try:
            self.options = chosen = BatchOptions(**options)
        except ValidationError as error:
            raise InputError(f"{explain(error)}.") from error
        self.task_set, self.settings = task_set.expanduser().resolve(), _with_full_paths(settings)
        filters = Filters(chosen.only, chosen.exclude, chosen.category)
        self.jobs = plan(self.task_set, filters, chosen.repeats, self.settings)
        # The same command finds its folder again, and an ablation or another model gets its own.
        key = digest(str(self.task_set), json.dumps(conditions(self.settings)))[:8]
        self.folder = BatchFolder(run_dir or Path("coevo-runs", f"{self.task_set.stem}-batch-{key}"))
        path = self.folder.path
        if inside := next((job.path for job in self.jobs if path.is_relative_to(job.path)), None):
            raise InputError(f"{path} is inside the task {inside}. Name another folder with --run-dir.")

    def estimates(self) -> dict[Job, Estimate]:
        """Of each run that has yet to end."""
        found = {}
        for job in (job for job in self.jobs if not job.refusal and self.folder.row(job).outcome in _TO_DO):
            task = load_task(job.path)
            cases = given_cases(task, PriorWork(), self.settings.held_out)
            found[job] = estimate_run(task, self.settings, input_bytes(task), cases)
        return found

    def estimate(self, each: Collection[Estimate]) -> Estimate:
        return sum(each, Estimate()).side_by_side(min(self.options.jobs or _THREADS, len(each)) or 1)

    def run(self, command: str, watching: AbstractContextManager[OnChange]) -> BatchResults:
        """`command` would start it again. `watching` is entered once the folder is locked."""
        settings, options = self.settings, self.options
        require_agent(settings)
        if not settings.replay:
            _check_models(settings, options)
        state = Bank.of(settings, create=True).now().commit if settings.bank else None
        info = BatchInfo(suite=str(self.task_set), settings=settings, command=command, bank_state=state)
        pool = _open_pool(options.cluster, options.jobs)
        with pool as (executor, at_a_time), self.folder.locked(info), watching as on_change:
            return self._hand_out(executor, at_a_time, on_change)

    def _hand_out(self, pool: Executor, at_a_time: int, on_change: OnChange) -> BatchResults:
        """Raises, with all work saved, if something stops the whole batch."""
        batch, jobs, settings, budget = self.folder, self.jobs, self.settings, self.folder.budget
        tries = 1 if settings.mode == "open" or settings.one_pass else settings.max_oracle_rounds
        budget.open(Caps.model_validate(dict(self.options)), batch.usage())
        rows = {job: batch.row(job) for job in sorted(jobs, key=lambda job: (job.name, job.repeat))}
        waiting = deque(job for job in jobs if not job.refusal and rows[job].outcome in _TO_DO)
        rows |= {job: rows[job].model_copy(update={"outcome": "pending", "reason": ""}) for job in waiting}
        running: dict[Future[None], Job] = {}

        def publish() -> BatchResults:
            batch.publish(results := summarise(list(rows.values()), tries))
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


def _with_full_paths(settings: Settings) -> Settings:
    """A worker has a working folder of its own."""
    places = {"replay": settings.replay, "bank": settings.bank, "responses": settings.responses}
    full = {name: path.expanduser().resolve() for name, path in places.items() if path}
    return settings.updated({**full, "docs": [folder.expanduser().resolve() for folder in settings.docs]})


def _check_models(settings: Settings, options: BatchOptions) -> None:
    """Keys are needed only where the runs happen."""
    models = chosen_models(settings) if options.cluster else reachable_models(settings)
    providers = sorted(set(map(provider_of, models.values())))
    if unused := sorted(name for name in options.rate_limit if name and name not in providers):
        raise InputError(f"--rate-limit names {unused[0]}, but the models are of {', '.join(providers)}.")


@contextmanager
def _open_pool(cluster: str | None, jobs: int | None) -> Iterator[tuple[Executor, int]]:
    """The pool, and how many runs to give it at a time."""
    if cluster is None:
        with ThreadPoolExecutor(jobs or _THREADS) as pool:
            yield pool, jobs or _THREADS
        return
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+", cluster):
        raise InputError(f"--cluster {cluster!r}: write it as tcp://HOST:PORT or tls://HOST:PORT.")
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask: pip install 'coevo[cluster]'.") from error
    try:
        client = Client(cluster, timeout=30, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:  # the last is for TLS with no certificates
        raise UnavailableError(f"No Dask scheduler can be used at {cluster}: {error}") from error
    # Not pure, or Dask would answer a second command with the first one's results.
    with client, client.get_executor(pure=False) as executor:
        yield executor, jobs or sum(client.nthreads().values()) or _THREADS


def _ending(batch: BatchFolder, job: Job, future: Future[None]) -> Row:
    error = UnavailableError("The Dask scheduler is gone.") if future.cancelled() else future.exception()
    if isinstance(error, DiskFullError):  # the budget may have no space for the reason
        raise error
    if isinstance(error, CoevoError):
        batch.budget.stop(str(error))
    elif error:  # such as Dask's, for a run that has outlived several workers
        return Row.model_validate({**dict(batch.row(job)), "outcome": "error", "reason": repr(error)})
    return batch.row(job)
