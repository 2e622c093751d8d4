"""An evaluation's folder: where each thing is, and who may write there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from coevo.errors import InputError
from coevo.evaluation.records import Design, Evaluation, Key, Trial
from coevo.models.budget import Budget
from coevo.models.journal import JOURNAL_FILE, has_replies, read_journal
from coevo.runs.folder import TRIAL, RunFolder
from coevo.store import load, locked, require_empty, save


class EvaluationFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "eval.json"
        self.results_file = self.path / "results.json"
        self.scratch = self.path / ".scratch"
        self.budget = Budget(self.path / ".state" / "budget.json")
        self._trials = self.path / "trials"

    @contextmanager
    def held(self, design: Design) -> Iterator[None]:
        as_a_run = RunFolder(self.path)
        if not self.info_file.exists():
            require_empty(as_a_run.path)
        with locked(as_a_run.path):
            if (
                any(map(has_replies, self._journals()))
                and load(self.info_file, Design).digest != design.digest
            ):
                raise InputError(
                    f"{self.path} holds an evaluation of other tasks, skills or settings. "
                    "Name another folder with --run-dir."
                )
            save(self.info_file, design)
            yield

    def own_inputs(self, task: str) -> Path:
        return self._trials / task / "task"

    def trial_dir(self, key: Key) -> Path:
        case = (
            self._trials / key.task / "instances" / key.instance
            if key.instance
            else self.own_inputs(key.task)
        )
        return case / quote(key.model, safe="") / key.arm / str(key.repeat)

    def trial(self, key: Key) -> Trial | None:
        file = self.trial_dir(key) / TRIAL
        return load(file, Trial) if file.exists() else None

    def results(self) -> Evaluation:
        if not self.results_file.exists():
            raise InputError(f"{self.path} has no results yet. Run the same `coevo eval` again to go on.")
        return load(self.results_file, Evaluation)

    def spent(self) -> tuple[int, float]:
        replies = [exchange.reply for journal in self._journals() for exchange in read_journal(journal)]
        return sum(reply.tokens for reply in replies), sum(reply.cost or 0 for reply in replies)

    def _journals(self) -> Iterator[Path]:
        return self._trials.rglob(JOURNAL_FILE)
