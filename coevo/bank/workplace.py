"""A folder for a bank's own work with models. Its conversations are journalled, and share the caps."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.engine.driver import open_model
from coevo.errors import UnavailableError
from coevo.models.budget import Budget, Caps
from coevo.models.client import Client, HaltedError
from coevo.models.journal import JOURNAL_FILE, Journal
from coevo.models.reply import Model
from coevo.roles.editor import Editor
from coevo.runs.folder import RunFolder
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import Settings
from coevo.store import locked
from coevo.task.model import Task
from coevo.task.sandboxes import sandboxes_for


@dataclass(frozen=True)
class Workplace:
    path: Path
    settings: Settings
    budget: Budget
    scratch: Path

    def inside(self, name: str, recorded_as: str | None = None) -> "Workplace":
        """A recording has the same folders."""
        replay = self.settings.replay and self.settings.replay / (recorded_as or name)
        return Workplace(
            self.path / name, self.settings.updated({"replay": replay}), self.budget, self.scratch
        )

    def sealed(self) -> "Workplace":
        """For what comes of logs: its sandboxes get no network and no secret, whatever the settings say."""
        return replace(self, settings=self.settings.updated({"network": "none", "secrets": ()}))

    def model(self) -> Model:
        return open_model(self.settings, threading.Event(), self.budget)

    def client(self) -> Client:
        self.path.mkdir(parents=True, exist_ok=True)
        journal = Journal(self.path / JOURNAL_FILE, self.path)
        return Client(self.model(), journal, self.settings)

    def sandboxes(self) -> Sandboxes:
        return sandboxes_for(Task.blank(self.scratch), self.settings, self.scratch, private=self.path)

    def editor(self) -> Editor:
        client = self.client()  # first, since a missing model is quicker to find than a sandbox is to build
        return Editor(self.sandboxes(), client, self.settings.max_turns)

    def forget(self) -> None:
        """So that the next try is a new one, and no replay of this."""
        shutil.rmtree(self.path, ignore_errors=True)


@contextmanager
def workplace(path: Path, settings: Settings) -> Iterator[Workplace]:
    """Replies that are on record there are used again, and count against no cap."""
    folder = RunFolder(path)
    with locked(folder.path), within_caps(budget := Budget(folder.path / ".state" / "budget.json"), settings):
        folder.scratch.mkdir(mode=0o700, exist_ok=True)
        try:
            yield Workplace(folder.path, settings, budget, folder.scratch)
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)


@contextmanager
def within_caps(budget: Budget, settings: Settings) -> Iterator[None]:
    """All the conversations on this budget share the caps that one run would have."""
    budget.open(Caps(max_batch_tokens=settings.max_tokens_total, max_batch_cost=settings.max_cost), 0, 0)
    try:
        yield
    except HaltedError as error:
        raise UnavailableError(budget.stopped) from error


def capped(settings: Settings) -> str:
    """What to say when a cap stops the work."""
    caps = f"--max-tokens-total {settings.max_tokens_total}, --max-cost {settings.max_cost:g}"
    return f"A cap was reached ({caps}). Run it again to go on."
