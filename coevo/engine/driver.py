"""Starting and resuming runs."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from coevo.disk import disk_errors
from coevo.engine.progress import Monitor, OnProgress
from coevo.engine.routes import Rules
from coevo.engine.services import services_for
from coevo.engine.state import State
from coevo.engine.steps import finish
from coevo.engine.steps.grading import Grading
from coevo.engine.steps.questions import AwaitingAnswerError
from coevo.errors import CoevoError, InputError
from coevo.models.budget import Budget, CapReachedError, HaltedError
from coevo.models.client import require_models
from coevo.roles.setup import RoleSetup
from coevo.runs.answers import as_words, given_in
from coevo.runs.folder import RunFolder
from coevo.runs.prepare import replays_format_1, require_agent, resolve_settings
from coevo.runs.recording import recorded_feedback
from coevo.runs.records import Result, RunInfo, TaskReference
from coevo.runs.review import feedback_in
from coevo.runs.starting_skill import PriorWork
from coevo.sandbox.masking import Secrets
from coevo.settings import ADJUSTABLE, Settings
from coevo.store import locked, require_empty, scratch_in
from coevo.task.example_pairing import require_paired
from coevo.task.inline_task import InlineTask
from coevo.task.instruction import as_feedback
from coevo.task.load import load_task
from coevo.task.model import Task


def start_run(
    loaded: Task,
    settings: Settings,
    run: RunFolder,
    prior: PriorWork,
    on_progress: OnProgress | None,
    budget: Budget | None = None,
    inline: InlineTask | None = None,
) -> Result:
    """An `inline` task is written into the run, and `loaded` only stands for it until then."""
    require_room(loaded, run)
    settings = resolve_settings(settings, loaded)
    require_agent(settings)
    require_models(settings)
    existed = run.path.exists()
    with disk_errors(), locked(run.path):
        require_empty(run.path)
        with _cleared_unless_resumable(run, keep_folder=existed), disk_errors(run.path):
            task = load_task(inline.write(run.own_task / loaded.name)) if inline else loaded
            if not settings.replay:  # a recording may be older than this refusal
                require_paired(task)
            prior.store(run)
            info = RunInfo(
                started=datetime.now(UTC),
                task=TaskReference(name=task.name, digest=task.digest()),
                task_path=task.path,
                settings=settings,
                origin=prior.skill.origin if prior.skill else None,
                feedback=recorded_feedback(settings.replay) if settings.replay else (),
                left_out=inline.left_out if inline else (),
                look_alikes=prior.look_alikes,
                instruction=task.given(settings.secrets).instruction,
            )
            run.save_info(info)
            return _finish(task, run, budget, on_progress)


@contextmanager
def _cleared_unless_resumable(run: RunFolder, keep_folder: bool) -> Iterator[None]:
    try:
        yield
    except CoevoError as error:
        # After bad input the task must change, so only a run that has taken a step is worth keeping.
        if not (run.checkpoint if isinstance(error, InputError) else run.info_file).exists():
            run.clear(keep_folder)
        raise


def require_room(task: Task, run: RunFolder) -> None:
    require_empty(run.path)
    task.require_outside(run.path, "--run-dir")


def resume_run(
    run: RunFolder,
    changes: dict[str, Any],
    on_progress: OnProgress | None,
    budget: Budget | None = None,
    feedback: str | None = None,
    review: Path | None = None,
    answers: Mapping[str, str] | None = None,
) -> Result:
    run.info()  # before the lock, which would make a folder that is not there
    if fixed := sorted(changes.keys() - ADJUSTABLE):
        raise InputError(f"{', '.join(fixed)} cannot be changed in a run that has begun.")
    with disk_errors(), locked(run.path):
        info = _with_feedback(run, feedback, review, answers)
        if (result := run.result()) and not result.stopped and len(result.feedback) == len(info.feedback):
            return result
        if result and not result.stopped and not run.checkpoint.exists():
            raise InputError(f"{run.checkpoint} is missing, so the run cannot go on. Start one with --skill.")
        is_old = info.format == 1 or replays_format_1(info.settings)
        task = load_task(info.task_path, info.settings.allow_env, as_in_format_1=is_old)
        if task.digest() != info.task.digest:
            raise InputError(f"{task.path} has changed since this run began. Undo that, or start a new run.")
        task.given(info.settings.secrets)
        require_agent(settings := info.settings.updated(changes))
        require_models(settings)
        run.save_info(info.model_copy(update={"settings": settings}))
        return _finish(task, run, budget, on_progress)


def _with_feedback(
    run: RunFolder, feedback: str | None, review: Path | None, answers: Mapping[str, str] | None
) -> RunInfo:
    """The latest feedback, given again, is the same command typed again."""
    info = run.info()
    names = (*info.settings.secrets, *info.settings.allow_env)
    mask = Secrets(os.environ.get(name, "") for name in names).mask_text
    pieces = feedback_in(review, run, info, mask) if review else []
    if answers:
        words, earlier = (
            as_feedback(mask(as_words(run, answers))),
            filter(None, map(given_in, reversed(info.feedback))),
        )
        pieces[:0] = [] if given_in(words) == next(earlier, None) else [words]
    if feedback is not None and info.feedback[-1:] != (words := as_feedback(mask(feedback)),):
        pieces.append(words)
    if pieces and info.settings.replay:
        raise InputError("This run replays a recording, which has no replies for new feedback.")
    return info.model_copy(update={"feedback": (*info.feedback, *pieces)})


def _finish(task: Task, run: RunFolder, budget: Budget | None, on_progress: OnProgress | None) -> Result:
    """Each piece of feedback waits for the run to end, so that a kill or a cap changes no route."""
    pieces, result = len(run.info().feedback), run.result()
    while True:
        if result and not result.stopped:
            run.begin_feedback(len(result.feedback) + 1)
        run.result_file.unlink(missing_ok=True)
        result = _drive(task, run, Monitor(run, budget, on_progress))
        if result.stopped or len(result.feedback) == pieces:
            return result


def _drive(task: Task, run: RunFolder, monitor: Monitor) -> Result:
    # On a thread of its own, so that Ctrl-C reaches this one at once, and can halt the steps.
    with scratch_in(run.path) as scratch, disk_errors(run.path), ThreadPoolExecutor(max_workers=1) as pool:
        pool.submit(_import_langgraph)
        with monitor.running("prepare", State()):
            services = services_for(
                task, run, monitor.client, scratch, partial(monitor.running, state=State())
            )
        try:
            pool.submit(_run_graph, run, services, monitor).result()
        finally:
            monitor.client.halt.set()
    result = run.result()
    assert result is not None
    return result


def _import_langgraph() -> None:
    """That takes most of a second, during which the first sandboxes start."""
    for name in ("coevo.engine.graph", "langgraph.checkpoint.sqlite", "langsmith.run_helpers"):
        import_module(name)


def _run_graph(run: RunFolder, services: Mapping[Any, Any], monitor: Monitor) -> None:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langsmith import tracing_context

    from coevo.engine.graph import build_graph, restored

    rules = services[Rules]
    config: Any = {
        "configurable": {"thread_id": "run"},
        "recursion_limit": 16 * (rules.max_revisions + rules.max_appeals) + 40,
    }
    # An inherited LANGSMITH_TRACING would upload the run.
    with (
        tracing_context(enabled=False),
        closing(sqlite3.connect(run.checkpoint, check_same_thread=False)) as database,
        disk_errors(run.path),  # before the database closes, which frees its log
    ):
        saver = SqliteSaver(database)
        graph = build_graph(services, monitor).compile(checkpointer=saver)
        try:
            # Any input goes back to the start with the state as it is, and None goes on.
            # Only "sync" has a step on disk before the next begins.
            start = {"gap": None}
            ended = graph.invoke(None if saver.get_tuple(config) else start, config, durability="sync")
            if len(restored(ended).feedback) < rules.feedback:
                graph.invoke(start, config, durability="sync")
        except (CapReachedError, AwaitingAnswerError, HaltedError) as error:
            cause = monitor.error or error
            if not isinstance(cause, CapReachedError | AwaitingAnswerError):
                raise cause from cause.__cause__
            state = restored(graph.get_state(config).values)
            finish.stop(state, services[Grading], services[RoleSetup], rules, cause)
