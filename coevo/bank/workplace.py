"""A folder for a bank's own work with models. Its conversations are journalled, and share the caps."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.engine.driver import open_model
from coevo.errors import UnavailableError
from coevo.models.gateway import Gateway, HaltedError
from coevo.models.journal import JOURNAL_FILE, Journal
from coevo.models.ledger import Allowance, Ledger
from coevo.models.reply import Model
from coevo.roles.editor import Editor
from coevo.runs.folder import RunFolder
from coevo.sandbox.workshop import Workshop
from coevo.settings import Settings
from coevo.task.model import Task
from coevo.task.workshop import open_workshop


@dataclass(frozen=True)
class Workplace:
    path: Path
    settings: Settings
    ledger: Ledger
    scratch: Path

    def inside(self, name: str, recorded_as: str | None = None) -> "Workplace":
        """A recording has the same folders."""
        replay = self.settings.replay and self.settings.replay / (recorded_as or name)
        return Workplace(
            self.path / name, self.settings.updated({"replay": replay}), self.ledger, self.scratch
        )

    def sealed(self) -> "Workplace":
        """For what comes of logs: its sandboxes get no network and no secret, whatever the settings say."""
        return replace(self, settings=self.settings.updated({"network": "none", "secrets": ()}))

    def model(self) -> Model:
        return open_model(self.settings, threading.Event(), self.ledger)

    def gateway(self) -> Gateway:
        self.path.mkdir(parents=True, exist_ok=True)
        journal = Journal(self.path / JOURNAL_FILE, self.path)
        return Gateway(self.model(), journal, self.settings)

    def workshop(self) -> Workshop:
        return open_workshop(Task.blank(self.scratch), self.settings, self.scratch, private=self.path)

    def editor(self) -> Editor:
        gateway = self.gateway()  # first, since a missing model is quicker to find than a sandbox is to build
        return Editor(self.workshop(), gateway, self.settings.max_turns)

    def forget(self) -> None:
        """So that the next try is a new one, and no replay of this."""
        shutil.rmtree(self.path, ignore_errors=True)


@contextmanager
def workplace(path: Path, settings: Settings) -> Iterator[Workplace]:
    """Replies that are on record there are used again, and count against no cap."""
    folder = RunFolder(path)
    with folder.held(), within_caps(ledger := Ledger(folder.path / ".state" / "ledger.json"), settings):
        folder.scratch.mkdir(mode=0o700, exist_ok=True)
        try:
            yield Workplace(folder.path, settings, ledger, folder.scratch)
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)


@contextmanager
def within_caps(ledger: Ledger, settings: Settings) -> Iterator[None]:
    """All the conversations on this ledger share the caps that one run would have."""
    ledger.open(Allowance(max_batch_tokens=settings.max_tokens_total, max_batch_cost=settings.max_cost), 0, 0)
    try:
        yield
    except HaltedError as error:
        raise UnavailableError(ledger.stopped) from error


def capped(settings: Settings) -> str:
    """What to say when a cap stops the work."""
    caps = f"--max-tokens-total {settings.max_tokens_total}, --max-cost {settings.max_cost:g}"
    return f"A cap was reached ({caps}). Run it again to go on."
