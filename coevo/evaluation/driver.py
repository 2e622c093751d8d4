"""Running an evaluation's trials. Run again, it does only those that are missing."""

import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args

from coevo.errors import CoevoError, DiskFullError, InputError, UnavailableError
from coevo.evaluation.cases import Case
from coevo.evaluation.folder import EvaluationFolder
from coevo.evaluation.plan import Plan
from coevo.evaluation.records import Evaluation, Key, Trial
from coevo.evaluation.scores import scores
from coevo.evaluation.trial import labelled, run_trial
from coevo.models.budget import Caps
from coevo.models.client import CapReachedError, HaltedError
from coevo.models.journal import JOURNAL_FILE
from coevo.models.provider import Provider
from coevo.models.replay import Replay
from coevo.models.reply import Model
from coevo.runs.folder import TRIAL
from coevo.settings import Role, Settings
from coevo.store import save


def evaluate(
    plan: Plan,
    folder: EvaluationFolder,
    settings: Settings,
    *,
    repeats: int,
    jobs: int,
    label_model: str | None,
    on_trial: Callable[[Trial], None],
) -> Evaluation:
    """Raises, with all work saved, if a key is dead, or if no trial was judged and no cap is the cause."""
    keys, budget = list(plan.keys(repeats)), folder.budget
    if settings.replay and not EvaluationFolder(settings.replay).info_file.exists():
        raise InputError(f"{settings.replay} is no evaluation. Here, --replay takes the folder of one.")
    names = () if settings.replay else filter(None, (*plan.design.models, label_model))
    models = {name: Provider(_with_model(settings, name), threading.Event(), budget) for name in names}
    work = _Work(plan, folder, settings, models, label_model)
    with folder.held(plan.design):
        caps = Caps(max_batch_tokens=settings.max_tokens_total, max_batch_cost=settings.max_cost)
        budget.open(caps, *folder.spent())
        work.do(keys, jobs, on_trial)
        trials, (tokens, cost) = tuple(filter(None, map(folder.trial, keys))), folder.spent()
        limits = f"--max-tokens-total {settings.max_tokens_total}, --max-cost {settings.max_cost:g}"
        stopped = budget.stopped or (f"A cap was reached ({limits})." if work.capped else None)
        if (trials or not work.capped) and not any(trial.judged for trial in trials):
            raise work.refusal or UnavailableError(f"No trial was judged. {stopped or trials[0].reason}")
        results = Evaluation(
            design=plan.design,
            planned=len(keys),
            stopped=stopped,
            tokens=tokens,
            cost=cost,
            scores=scores(plan.design, trials),
            trials=trials,
        )
        save(folder.results_file, results)
    if budget.stopped:
        raise UnavailableError(budget.stopped)
    return results


@dataclass
class _Work:
    plan: Plan
    folder: EvaluationFolder
    settings: Settings
    models: dict[str, Provider]
    label_model: str | None
    capped: bool = False
    refusal: InputError | None = None
    _cases: dict[str, Future[Case]] = field(default_factory=dict)

    def do(self, keys: list[Key], jobs: int, on_trial: Callable[[Trial], None]) -> None:
        self.folder.scratch.mkdir(mode=0o700, exist_ok=True)
        pool = ThreadPoolExecutor(jobs)
        try:
            # The queue is served in order, so no trial waits for a case that has not been begun.
            for key in keys:
                if key.case not in self._cases and self._judged(key) is None:
                    subject = self.plan.subjects[key.task]
                    self._cases[key.case] = pool.submit(
                        Case, subject, key.instance, self.settings, self.folder
                    )
            for future in as_completed([pool.submit(self._one, key) for key in keys]):
                if trial := future.result():
                    on_trial(trial)
        finally:
            pool.shutdown(cancel_futures=True)
            shutil.rmtree(self.folder.scratch, ignore_errors=True)

    def _one(self, key: Key) -> Trial | None:
        place, trial = self.folder.trial_dir(key), self._judged(key)
        try:
            if trial is None:
                save(place / TRIAL, trial := self._try(key))
            if self.label_model and trial.judged and not trial.label:
                aid = self.plan.subjects[key.task].aids[key.arm]
                with suppress(UnavailableError):  # the verdict stands, and is reported as unlabelled
                    trial = labelled(trial, aid, self._model(self.label_model, key), self.settings, place)
                    save(place / TRIAL, trial)
        except CapReachedError:
            self.capped = True
        except HaltedError:
            pass
        return trial

    def _try(self, key: Key) -> Trial:
        if self.folder.budget.stopped:
            raise HaltedError
        if self.capped:
            raise CapReachedError
        try:
            case = self._cases[key.case].result()
            return run_trial(
                key, case, self._model(key.model, key), self.settings, self.folder.trial_dir(key)
            )
        except DiskFullError:
            raise
        except CoevoError as error:
            self.refusal = error if isinstance(error, InputError) else self.refusal
            return Trial(**dict(key), outcome="error", reason=str(error))

    def _model(self, name: str, key: Key) -> Model:
        if not self.settings.replay:
            return self.models[name]
        if not (journal := EvaluationFolder(self.settings.replay).trial_dir(key) / JOURNAL_FILE).exists():
            raise UnavailableError(f"{journal} is missing. Replay needs the same tasks, arms and models.")
        return Replay(journal)

    def _judged(self, key: Key) -> Trial | None:
        trial = self.folder.trial(key)
        return trial if trial and trial.judged else None


def _with_model(settings: Settings, model: str) -> Settings:
    return settings.updated({f"{role}_model": model for role in get_args(Role)})
