"""Running an evaluation's rollouts. Run again, it does only those that are missing."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from coevo.disk import disk_errors
from coevo.errors import CoevoError, DiskFullError, InputError, UnavailableError
from coevo.evaluation.plan import Plan, make_plan
from coevo.evaluation.records import Evaluation, EvaluationFolder, Key, RolloutResult
from coevo.evaluation.rollouts import PreparedCase, labelled
from coevo.evaluation.scores import scores
from coevo.models.available import how_to_set_a_model
from coevo.models.budget import CapReachedError, HaltedError
from coevo.models.client import require_models
from coevo.models.estimate import LABEL, Estimate
from coevo.models.estimate import rollout as one_rollout
from coevo.models.journal import JOURNAL_FILE
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.runs.folder import TRIAL
from coevo.runs.prepare import require_agent
from coevo.settings import SERVER, AnyRole, Settings
from coevo.store import require_empty, save
from coevo.task.inline_task import Paths, as_paths
from coevo.task.task_set import Filters


@disk_errors()
def evaluate(
    tasks: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    skills: Paths,
    memories: Paths = (),
    preload: bool = False,
    agents: Sequence[str] = (),
    models: Sequence[str] = (),
    labels: bool = True,
    label_model: str | None = None,
    instances: bool = True,
    repeats: int = 6,
    jobs: int = 4,
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    category: Sequence[str] = (),
    run_dir: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    on_start: Callable[[Path, int], None] | None = None,
    on_rollout: Callable[[RolloutResult], None] | None = None,
) -> Evaluation:
    """Compare fresh agents with and without each of the `skills`, on a task or a folder of tasks.

    The keywords are the flags of `coevo eval`. `on_start` gets the evaluation's folder and the number of its
    rollouts. Called again, it goes on where it was. With `dry_run`, it gives only the plan and an `estimate`.
    """
    settings, path = settings or Settings.load(), Path(tasks).expanduser().resolve()
    if repeats < 1 or jobs < 1:
        raise InputError("`repeats` and `jobs` must be at least 1.")
    if not (models := _listed(models) or list(filter(None, [settings.model_for("fresh_agent")]))):
        raise InputError(f"No model is set. {how_to_set_a_model()}")
    settings = _with_labeller(settings, label_model or settings.referee_model, models[0])
    named = dict.fromkeys(_listed(agents) or [settings.agent])
    chosen = [settings.updated({"agent": name}).agent for name in named]
    filters = Filters(*(tuple(_listed(patterns)) for patterns in (only, exclude, category)))
    plan = make_plan(
        path, filters, as_paths(skills), as_paths(memories), chosen, models, instances, preload, settings
    )
    folder = EvaluationFolder(Path(run_dir or f"coevo-runs/{path.stem}-eval-{plan.design.digest[:8]}"))
    plan.require_outside(folder.path)
    keys = list(plan.keys(repeats))
    if on_start:
        on_start(folder.path, len(keys))
    if dry_run:
        left = [key for key in keys if not ((done := folder.rollout(key)) and done.judged)]
        nothing: dict[str, Any] = {"stopped": None, "tokens": 0, "cost": 0, "scores": (), "trials": ()}
        estimate = _estimate(left, settings, labels).side_by_side(min(jobs, len(left)) or 1)
        return Evaluation(design=plan.design, planned=len(keys), estimate=estimate, **nothing)
    if settings.replay and not EvaluationFolder(settings.replay).info_file.exists():
        raise InputError(f"{settings.replay} is no evaluation. Here, --replay takes the folder of one.")
    roles: list[AnyRole] = ["fresh_agent", "labeller"] if labels else ["fresh_agent"]
    for agent, model in product(chosen, models):
        require_agent(settings.updated({"agent": agent, "fresh_agent_model": model}))
    for model in () if settings.replay else models:
        require_models(settings.updated({"fresh_agent_model": model}), roles)
    if not folder.info_file.exists():
        require_empty(folder.path)
    with work_folder(folder.path, settings, folder.usage()) as work:
        folder.begin(plan.design)
        return _Evaluating(plan, folder, work, labels).results(keys, jobs, on_rollout or (lambda _: None))


def _estimate(keys: Sequence[Key], settings: Settings, labels: bool) -> Estimate:
    total = Estimate()
    for (agent, model), count in Counter((key.agent, key.model) for key in keys).items():
        works = [one_rollout(agent).times(count), LABEL.times(count * labels)]
        total += Estimate.of(works, settings.updated({"fresh_agent_model": model}))
    return total


def _with_labeller(settings: Settings, named: str | None, agents_model: str) -> Settings:
    """If it borrows the agent's model, it is sent to the agent's server, unless it has one of its own."""
    borrows = not named and settings.referee.api_base is None
    server = settings.fresh_agent.model_dump(include=SERVER, exclude_none=True) if borrows else {}
    return settings.updated({"referee_model": named or agents_model, "referee": server})


def _listed(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


@dataclass
class _Evaluating:
    plan: Plan
    folder: EvaluationFolder
    work: WorkFolder
    labels: bool
    capped: str | None = None
    refusal: InputError | None = None
    _cases: dict[str, Future[PreparedCase]] = field(default_factory=dict)

    def results(self, keys: list[Key], jobs: int, on_rollout: Callable[[RolloutResult], None]) -> Evaluation:
        """Raises, with all work saved, if a key is dead, or if nothing was judged and no cap is the cause."""
        self._roll_out_all(keys, jobs, on_rollout)
        rollouts, usage = tuple(filter(None, map(self.folder.rollout, keys))), self.folder.usage()
        stopped = self.work.budget.stopped or self.capped
        if (rollouts or not self.capped) and not any(rollout.judged for rollout in rollouts):
            raise self.refusal or UnavailableError(f"No rollout was judged. {stopped or rollouts[0].reason}")
        results = Evaluation(
            design=self.plan.design,
            planned=len(keys),
            stopped=stopped,
            tokens=usage.tokens,
            cost=usage.cost,
            scores=scores(self.plan.design, rollouts),
            trials=rollouts,
        )
        save(self.folder.results_file, results)
        if self.work.budget.stopped:
            raise HaltedError
        return results

    def _roll_out_all(self, keys: list[Key], jobs: int, on_rollout: Callable[[RolloutResult], None]) -> None:
        pool = ThreadPoolExecutor(jobs)
        try:
            # The queue is served in order, so no rollout waits for a case that has not been begun.
            for key in keys:
                if key.case not in self._cases and self._judged(key) is None:
                    subject = self.plan.subjects[key.task]
                    self._cases[key.case] = pool.submit(PreparedCase, subject, key.instance, self.work)
            for future in as_completed([pool.submit(self._one, key) for key in keys]):
                if rollout := future.result():
                    on_rollout(rollout)
        finally:
            pool.shutdown(cancel_futures=True)

    def _one(self, key: Key) -> RolloutResult | None:
        file, rollout = self.folder.rollout_dir(key) / TRIAL, self._judged(key)
        try:
            if rollout is None:
                save(file, rollout := self._try(key))
            if self.labels and rollout.judged and not rollout.label:
                given = self.plan.subjects[key.task].treatments[key.arm]
                with suppress(UnavailableError):  # the verdict stands, and is reported as unlabelled
                    save(file, rollout := labelled(rollout, given, self._part(key)))
        except CapReachedError as error:
            self.capped = error.sentence
        except HaltedError:
            pass
        return rollout

    def _try(self, key: Key) -> RolloutResult:
        self.work.budget.check()
        try:
            return self._cases[key.case].result().roll_out(key, self._part(key))
        except DiskFullError:
            raise
        except CoevoError as error:
            self.refusal = error if isinstance(error, InputError) else self.refusal
            return RolloutResult(**dict(key), outcome="error", reason=str(error))

    def _part(self, key: Key) -> WorkFolder:
        part = self.work.part(self.folder.rollout_dir(key).relative_to(self.folder.path))
        if part.settings.replay and not (journal := part.settings.replay / JOURNAL_FILE).exists():
            raise UnavailableError(
                f"{journal} is missing. Replay needs the same tasks, arms, agents and models."
            )
        return part.with_settings(agent=key.agent, fresh_agent_model=key.model)

    def _judged(self, key: Key) -> RolloutResult | None:
        rollout = self.folder.rollout(key)
        return rollout if rollout and rollout.judged else None
