"""Keeping track of the steps under way, and telling whoever watches the run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from coevo.engine.findings import findings
from coevo.engine.state import State
from coevo.models.budget import Budget
from coevo.models.client import Client
from coevo.runs.folder import RunFolder
from coevo.runs.records import Progress

OnProgress = Callable[[Progress], None]


class Monitor:
    def __init__(self, run: RunFolder, budget: Budget | None, on_progress: OnProgress | None) -> None:
        self.client = Client(run.info().settings, run.path, budget, run.transcripts, self._report)
        self.error: Exception | None = None
        """What stopped the run: the first error, and not those that halting caused."""
        self._run = run
        self._on_progress = on_progress or (lambda _: None)
        self._lock = threading.Lock()
        self._steps: list[str] = []
        self._state = State()
        self._found: list[str] = []

    @contextmanager
    def running(self, step: str, state: State) -> Iterator[None]:
        """If it fails, a step that runs beside it makes no further model call."""
        self._steps.append(step)
        self._state = state
        self._report()
        try:
            yield
        except Exception as error:
            self.error = self.error or error
            self.client.halt.set()
            raise
        finally:
            self._steps.remove(step)

    def ended(self, step: str, before: State, after: State) -> None:
        if found := list(findings(step, before, after, self._run)):
            self._found += found
            self._report()

    def _report(self) -> None:
        with self._lock:
            usage, state = self.client.usage, self._state
            score = next((attempt.score for attempt in reversed(state.attempts) if attempt.score), None)
            progress = Progress(
                run_dir=self._run.path,
                steps=tuple(sorted(self._steps)),
                revisions=state.revisions,
                oracle_calls=state.oracle_calls,
                tests=(score.passing, score.total) if score else None,
                tokens=usage.tokens,
                cost=usage.known_cost,
                found=tuple(self._found),
            )
            self._on_progress(progress)
