"""What one command's tests share: the cache, the budget, and the errors that have kept tests from running."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from coevo.disk import disk_errors
from coevo.errors import CoevoError, DiskFullError, InputError
from coevo.harness.cache_keys import agent_key, role_key
from coevo.harness.harness import Harness
from coevo.models.budget import CapReachedError, HaltedError
from coevo.models.client import require_models
from coevo.models.prices import price_warnings
from coevo.models.work_folder import WorkFolder
from coevo.settings import AnyRole, Settings
from coevo.task.model import Task
from coevo.testing.records import NotRun

T = TypeVar("T")
MAX_ERRORS_IN_A_ROW = 3
"""After that many tests, no model is called again: each of the rest would wait through all its retries."""


@dataclass
class Session:
    settings: Settings
    folder: Path
    opened: WorkFolder | None
    """None in a dry run."""
    rerun: bool
    on_progress: Callable[[str], None]
    errors: dict[str, None] = field(default_factory=dict)
    _in_a_row: set[str] = field(default_factory=set)
    _cleared: set[Path] = field(default_factory=set)
    _warned: set[str] = field(default_factory=set)

    @property
    def work(self) -> WorkFolder:
        assert self.opened is not None
        return self.opened

    @cached_property
    def harness(self) -> Harness:
        """For cases that have no task."""
        return Harness(Task.blank(self.work.scratch), self.settings, self.work.scratch)

    def with_settings(self, settings: Settings) -> Self:
        """It shares this one's budget and errors."""
        if settings == self.settings:
            return self
        return replace(
            self, settings=settings, opened=self.opened and replace(self.opened, settings=settings)
        )

    def key(self, role: AnyRole) -> str:
        """Of all in the settings that decides how the role answers."""
        return role_key(self.settings, role)

    @cached_property
    def agent_key(self) -> str:
        return agent_key(self.settings)

    def is_kept(self, place: Path) -> bool:
        """Whether what is cached there may be used. With `rerun`, it is removed the first time."""
        if not self.rerun or place in self._cleared:
            return True
        if self.opened:
            shutil.rmtree(self.folder / place, ignore_errors=True)
            self._cleared.add(place)
        return False

    def require_model(self, role: AnyRole) -> None:
        require_models(self.settings, [role])
        for warning in {*price_warnings(self.settings, [self.settings.model_for(role)])} - self._warned:
            self._warned.add(warning)
            self.on_progress(f"Warning: {warning}")

    def paying(self, test: str, work: Callable[[], T]) -> T | NotRun:
        """For work that calls a model."""

        def within_the_caps() -> T:
            self.work.budget.check()
            return work()

        if not isinstance(done := self.trying(within_the_caps), NotRun):
            self._in_a_row.clear()
        elif done.cause == "unavailable":
            self._in_a_row.add(test)
            if len(self._in_a_row) >= MAX_ERRORS_IN_A_ROW:
                self.work.budget.stop(f"No model was called after {MAX_ERRORS_IN_A_ROW} errors in a row.")
        return done

    def trying(self, work: Callable[[], T]) -> T | NotRun:
        """Only a full disk ends the command."""
        try:
            with disk_errors():
                return work()
        except DiskFullError:
            raise
        except CapReachedError as error:
            return self._noted(NotRun(cause="cap", reason=error.sentence))
        except HaltedError:
            return self._noted(
                NotRun(cause="unavailable", reason=self.work.budget.stopped or "It was halted.")
            )
        except CoevoError as error:
            is_input = isinstance(error, InputError)
            return self._noted(NotRun(cause="bad input" if is_input else "unavailable", reason=str(error)))

    def _noted(self, why: NotRun) -> NotRun:
        self.errors[why.reason] = None
        return why.model_copy(update={"reason": why.reason.partition("\n")[0]})
