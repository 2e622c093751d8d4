"""An evaluation's folder: where each thing is, and who may write there."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from coevo.errors import InputError
from coevo.evaluation.records import Design, Evaluation, Key, RolloutResult
from coevo.models.journal import JOURNAL_FILE, has_replies
from coevo.models.usage import Usage
from coevo.runs.folder import TRIAL
from coevo.store import load, load_if_present, save


class EvaluationFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "eval.json"
        self.results_file = self.path / "results.json"
        self._rollouts = self.path / "trials"

    def begin(self, design: Design) -> None:
        """For whoever holds the folder's lock."""
        if any(map(has_replies, self._journals())) and load(self.info_file, Design).digest != design.digest:
            what = "an evaluation of other tasks, skills or settings"
            raise InputError(f"{self.path} holds {what}. Name another folder with --run-dir.")
        save(self.info_file, design)

    def own_inputs(self, task: str) -> Path:
        return self._rollouts / task / "task"

    def rollout_dir(self, key: Key) -> Path:
        case = self._rollouts / key.task / (f"instances/{key.instance}" if key.instance else "task")
        return case / quote(key.model, safe="") / key.arm / str(key.repeat)

    def rollout(self, key: Key) -> RolloutResult | None:
        return load_if_present(self.rollout_dir(key) / TRIAL, RolloutResult)

    def results(self) -> Evaluation:
        if not self.results_file.exists():
            raise InputError(f"{self.path} has no results yet. Run the same `coevo eval` again to go on.")
        return load(self.results_file, Evaluation)

    def usage(self) -> Usage:
        return Usage.in_journals(self._journals())

    def _journals(self) -> Iterator[Path]:
        return self._rollouts.rglob(JOURNAL_FILE)
