"""A folder for work that takes many conversations. Each part has a journal, and all share one budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from coevo.errors import UnavailableError
from coevo.models.budget import Budget, Caps, HaltedError
from coevo.models.client import Client
from coevo.models.usage import Usage
from coevo.settings import Settings
from coevo.store import locked, scratch_in


@dataclass(frozen=True)
class WorkFolder:
    path: Path
    settings: Settings
    budget: Budget
    scratch: Path

    def part(self, name: str | Path, recorded_as: str | None = None) -> Self:
        """A recording has the same folders."""
        replay = self.settings.replay and self.settings.replay / (recorded_as or name)
        return replace(self, path=self.path / name).with_settings(replay=replay)

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=self.settings.updated(changes))

    def client(self) -> Client:
        return Client(self.settings, self.path, self.budget, capped=False)


@contextmanager
def work_folder(path: Path, settings: Settings, used: Usage | None = None) -> Iterator[WorkFolder]:
    """Replies that are on record there are used again. Only what is `used` counts against the caps."""
    budget = Budget().open(Caps.of(settings), used or Usage())
    with locked(path), scratch_in(path) as scratch:
        try:
            yield WorkFolder(path, settings, budget, scratch)
        except HaltedError as error:
            raise UnavailableError(budget.stopped) from error
