"""All that the steps of one run work with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.files import walk
from coevo.harness.examples import ExampleFiles, examples_of
from coevo.harness.harness import Harness
from coevo.harness.oracle import Oracle, Rounds
from coevo.harness.probes.examples import name_of
from coevo.harness.suite_validator import SuiteValidator
from coevo.models.client import Client
from coevo.models.journal import Journal
from coevo.models.reply import Model
from coevo.research.notes import ResearchNotes
from coevo.research.searches import Searches, on_record
from coevo.roles.search import label
from coevo.roles.setup import DOCS, EXAMPLES, SAMPLE, RoleSetup
from coevo.runs.folder import RunFolder
from coevo.runs.prior_work import PriorWork
from coevo.runs.progress import Progress
from coevo.skill.installed import Installed
from coevo.task.model import Task
from coevo.task.sandboxes import sandboxes_for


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
        self.feedback = self.info.feedback[: run.feedback_begun()]
        self.task = task = task.given(settings.secrets, self.feedback)
        self.failure: Exception | None = None
        """What stopped the run: the first error, and not those that halting caused."""
        self._halt = halt
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._steps: list[str] = []
        self._state = State()
        self.journal = Journal(run.journal, run.transcripts)
        self.client = Client(model, self.journal, settings, halt, self._report)
        self.prior = PriorWork.of(run)
        self.notebook = ResearchNotes(run.research)
        with self.running("prepare", self._state):
            searches = Searches(task, settings, run) if settings.search or settings.docs else None
            self.sandboxes = sandboxes_for(task, settings, run.scratch, private=run.path)
            self.harness = Harness(self.sandboxes, task)
            self.oracle: Rounds | None = None
            if task.hidden_tests:
                self.oracle = Rounds(Oracle(task, self.harness, settings.sandbox == "none"), run.oracle)
                self.oracle.try_untouched()
        folders = {DOCS: task.docs, EXAMPLES: task.examples_folder, SAMPLE: task.sample}
        background = {place: folder for place, folder in folders.items() if folder}
        self.setup = RoleSetup(
            task.instruction,
            background,
            self.sandboxes,
            self.client,
            settings.max_turns,
            self.notebook.notes_for,
            searches.look_up if searches else None,
            searches_per_step=max(1, settings.max_searches // 4),
            prior_work=self.prior.briefing,
            secrets=settings.secrets,
        )
        self._examples = examples_of(task, self.sandboxes.workdir, as_saved=self.client.format == 1)
        assert settings.max_revisions is not None
        self.rules = Rules(
            settings.max_revisions,
            oracle_rounds=settings.max_oracle_rounds
            if settings.mode == "oracle" and not self.feedback
            else 0,
            surrogate=settings.surrogate,
            judges_rehearsals=settings.oracle_on == "rehearsal",
            can_search=searches is not None,
            tries_description=bool(settings.try_description),
            feedback=len(self.feedback),
        )

    @property
    def examples(self) -> list[ExampleFiles]:
        """Those that no feedback has contradicted, as of the step under way."""
        retired = {name for feedback in self._state.feedback for name in feedback.retired}
        return [example for example in self._examples if name_of(example) not in retired]

    @property
    def validator(self) -> SuiteValidator:
        return SuiteValidator(self.harness, self.examples, self.task.instruction, self._anchors)

    @property
    def replays_format_1(self) -> bool:
        """Such a record has no replies for what came later, which therefore may not send a skill back."""
        return bool(self.settings.replay) and self.client.format == 1

    def installed(self, number: int) -> Installed:
        candidate, folder = self.run.candidate(number), self.run.skill_dir(number)
        return Installed(candidate, folder, for_old_replies=self.client.format == 1)

    def _anchors(self) -> set[str]:
        passages = (passage for findings in on_record(self.run.searches) for passage in findings.passages)
        files = (path for folder in self.task.visible_folders for path in walk(folder) if path.is_file())
        return {*map(label, passages), *(file.name for file in files)}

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
            spent, state = self.client.spent(), self._state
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
