"""A batch's folder. It is all that the runs and whoever watches them have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from coevo.batch.results import BatchResults, Row, as_csv
from coevo.errors import InputError
from coevo.models.budget import Budget
from coevo.models.journal import has_replies, journals_in
from coevo.models.usage import Usage
from coevo.runs.folder import RunFolder
from coevo.settings import ADJUSTABLE, MACHINE, Settings
from coevo.store import FORMAT, Text, load, load_if_present, locked, require_empty, save, write_atomically
from coevo.task.task_set import Job

CHANGEABLE = frozenset(name for name in ADJUSTABLE if not name.endswith(("model", "models")))
"""What a later command changes in the runs that have begun. One table must not mix models."""


def conditions(settings: Settings) -> dict[str, Any]:
    """What makes runs comparable."""
    ignored = {*CHANGEABLE, *MACHINE, "allow_env"}
    return settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)


class BatchInfo(BaseModel):
    """batch.json"""

    format: int = FORMAT
    suite: Text
    """The task set's folder."""
    settings: Settings
    command: Text
    """The latest, as it would be typed again."""
    bank_state: str | None = None
    """The commit of the bank that every run starts from, whatever the others have added since."""


class Note(BaseModel):
    """What a batch knows of a run beyond the run's own folder."""

    steps: tuple[str, ...] = ()
    revisions: int = 0
    oracle_calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    seconds: float = 0
    trouble: Literal["refused", "error"] | None = None
    reason: Text = ""


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "batch.json"
        self.results_file = self.path / "results.json"
        self.table_file = self.path / "results.csv"
        self.runs = self.path / "runs"
        self.bank_index = self.path / ".state" / "bank.sqlite"
        self.budget = Budget(self.path / ".state" / "budget.json")

    @contextmanager
    def locked(self, info: BatchInfo) -> Iterator[None]:
        """Be the one process that hands out this batch's work."""
        if RunFolder(self.path).info_file.exists():
            raise InputError(f"{self.path} holds a single run. Name another folder with --run-dir.")
        if not self.info_file.exists():
            require_empty(self.path)
        with locked(self.path):
            if self.info_file.exists() and any(map(has_replies, self._journals())):
                self._require_same(info)
                info = info.model_copy(update={"bank_state": self.info().bank_state})
            save(self.info_file, info)
            yield

    def info(self) -> BatchInfo:
        return load(self.info_file, BatchInfo)

    def run(self, job: Job) -> RunFolder:
        return RunFolder(self.runs / job.name / str(job.repeat))

    def has_begun(self, job: Job) -> bool:
        """Until a model has replied, a run holds nothing that is worth keeping."""
        return any(map(has_replies, journals_in(self.run(job).path)))

    def note_file(self, job: Job) -> Path:
        return self.path / ".state" / "runs" / job.name / f"{job.repeat}.json"

    def note(self, job: Job) -> Note:
        return load_if_present(self.note_file(job), Note) or Note()

    def usage(self) -> Usage:
        """Over every run in the folder, whatever today's filters are."""
        return Usage.in_journals(self._journals())

    def row(self, job: Job) -> Row:
        run, facts = self.run(job), {"task": job.name, "repeat": job.repeat, "category": job.category}
        try:
            note, result = self.note(job), run.result()
        except InputError as error:
            return Row.model_validate({**facts, "outcome": "error", "reason": str(error)})
        latest = result or note
        facts |= {
            "rounds": latest.revisions + 1 if latest.tokens else 0,
            "oracle_calls": latest.oracle_calls,
            "tokens": latest.tokens,
            "cost": latest.cost or note.cost,
            "seconds": round(note.seconds, 1),
            "run": str(run.path.relative_to(self.path)) if run.info_file.exists() else None,
        }
        if result and not (result.stopped and note.trouble):
            outcome = "capped" if result.stopped else result.outcome
            facts |= {"outcome": outcome, "reason": result.reason, "verdicts": result.verdicts}
        elif job.refusal:
            facts |= {"outcome": "refused", "reason": job.refusal}
        elif note.trouble:
            facts |= {"outcome": note.trouble, "reason": note.reason}
        return Row.model_validate(facts)

    def publish(self, results: BatchResults) -> None:
        save(self.results_file, results)
        write_atomically(self.table_file, as_csv(results.runs))

    def _journals(self) -> Iterator[Path]:
        return (journal for run in self.runs.glob("*/*/") for journal in journals_in(run) if journal.exists())

    def _require_same(self, info: BatchInfo) -> None:
        before, now = ({"suite": each.suite, **conditions(each.settings)} for each in (self.info(), info))
        if changed := sorted(name for name in before | now if before.get(name) != now.get(name)):
            raise InputError(
                f"{self.path} holds a batch that differs in {', '.join(changed)}. "
                f"Name another folder with --run-dir, or go on with: {self.info().command}"
            )
