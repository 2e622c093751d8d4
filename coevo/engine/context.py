"""All that the steps of one run work with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coevo.engine.bench import Bench
from coevo.engine.oracle import Oracle
from coevo.engine.progress import Progress
from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.errors import InputError
from coevo.models.gateway import Gateway
from coevo.models.journal import Journal
from coevo.models.reply import Model
from coevo.requirements import RequirementError
from coevo.roles.stage import Stage
from coevo.runs.folder import RunFolder
from coevo.sandbox.base import MIB, Limits
from coevo.sandbox.choose import prepare
from coevo.sandbox.workshop import Workshop
from coevo.settings import Settings
from coevo.task.model import Task


class Context:
    def __init__(
        self,
        task: Task,
        run: RunFolder,
        model: Model,
        halt: threading.Event,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self.run = run
        self.info = run.info()
        self.settings = settings = self.info.settings
        self.failure: Exception | None = None
        """What stopped the run: the first error, and not those that halting caused."""
        self._halt = halt
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._steps: list[str] = []
        self._state = State()
        self.gateway = Gateway(model, Journal(run.journal, run.transcripts), settings, halt, self._report)
        with self.running("prepare", self._state):
            self.workshop = open_workshop(task, settings, run.scratch, private=run.path)
            self.stage = Stage(task.instruction, task.docs, self.workshop, self.gateway, settings.max_turns)
            self.bench = Bench(self.workshop, task.config.verifier.timeout_sec)
            unconfined = settings.sandbox == "none"
            self.oracle = Oracle(task, self.bench, run.oracle, unconfined) if task.hidden_tests else None
            if self.oracle:
                self.oracle.try_untouched()
        self.rules = Rules(settings.max_revisions, settings.max_oracle_rounds if self.oracle else 0)

    @contextmanager
    def running(self, step: str, state: State) -> Iterator[None]:
        """Reports a step. If it fails, a step that runs beside it makes no further model call."""
        self._steps.append(step)
        self._state = state
        self._report()
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error
            self._halt.set()
            raise
        finally:
            self._steps.remove(step)

    def _report(self) -> None:
        with self._lock:
            spent, state = self.gateway.spent(), self._state
            score = next((attempt.score for attempt in reversed(state.attempts) if attempt.score), None)
            self._on_progress(
                Progress(
                    run_dir=self.run.path,
                    steps=tuple(sorted(self._steps)),
                    revisions=state.revisions,
                    oracle_calls=state.oracle_calls,
                    tests=(score.passing, score.total) if score else None,
                    tokens=spent.tokens,
                    cost=None if spent.unpriced and not spent.cost else spent.cost,
                )
            )


def open_workshop(task: Task, settings: Settings, scratch: Path, private: Path) -> Workshop:
    asked = task.config.environment
    network = settings.network == "all" or (settings.network == "task" and asked.allow_internet)
    limits = Limits(seconds=task.config.agent.timeout_sec, memory_bytes=asked.memory_mb * MIB)
    image = prepare(settings, task.environment, scratch, private=(task.path, private))
    try:
        return Workshop(image, task.requirements, limits, network, scratch)
    except RequirementError as error:
        raise InputError(f"{task.path / 'environment' / 'requirements.txt'}: {error}") from error
