"""A model such as `claude-code/sonnet`, and what its failures mean to the user."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, Self

from packaging.version import Version

from coevo.errors import InputError, UnavailableError
from coevo.models.reply import Abilities, ImageRefusedError, Message, Reply
from coevo.models.subscription import claude_code, codex
from coevo.models.subscription.process import Process, temporary_process
from coevo.models.subscription.request import Answer, ProgramError, Request, ToolUseError
from coevo.programs import Program, ProgramName, find_program
from coevo.settings import Settings


class _Driver(Protocol):
    OLDEST: str
    LOG_IN: str
    UNKNOWN_EFFORTS: tuple[str, ...]

    def abilities(self, process: Process, model: str) -> Abilities: ...

    def ask(self, process: Process, model: str, request: Request, effort: str | None) -> Answer: ...


_DRIVERS: dict[ProgramName, _Driver] = {"claude-code": claude_code, "codex": codex}


def program_of(model: str) -> ProgramName | None:
    """None unless it is a subscription's model."""
    return next((name for name in _DRIVERS if model.partition("/")[0] == name), None)


@dataclass(frozen=True)
class Subscription:
    program: Program
    name: str
    settings: Settings

    @classmethod
    def of(cls, model: str, settings: Settings) -> Self | None:
        """Raises if it is a subscription's model, and its program is missing or too old."""
        if not (provider := program_of(model)):
            return None
        if not (name := model.partition("/")[2]):
            raise InputError(f"{model!r} names no model. Write it as {provider}/NAME.")
        if (effort := settings.reasoning_effort) in _DRIVERS[provider].UNKNOWN_EFFORTS:
            raise InputError(f"{model} does not take the `reasoning_effort` {effort!r}. Its least is 'low'.")
        program, oldest = find_program(provider), _DRIVERS[provider].OLDEST
        if Version(program.version.partition("-")[0]) < Version(oldest):
            raise UnavailableError(f"{model} needs {program.title} {oldest} or later, not {program.version}.")
        return cls(program, name, settings)

    @property
    def model(self) -> str:
        return f"{self.program.name}/{self.name}"

    def abilities(self, halt: threading.Event) -> Abilities:
        with self._process(halt) as process:
            known = _DRIVERS[self.program.name].abilities(process, self.name)
        vision = known.vision if self.settings.vision is None else self.settings.vision
        return Abilities(self.settings.context_tokens or known.window, vision)

    def ask(self, messages: Sequence[Message], halt: threading.Event) -> Reply:
        """Makes one try."""
        request, effort = Request.of(messages), self.settings.reasoning_effort
        try:
            with self._process(halt) as process:
                answer = _DRIVERS[self.program.name].ask(process, self.name, request, effort)
        except ProgramError as error:
            if request.images and error.status_code == 400:
                raise ImageRefusedError from error
            raise
        return Reply(
            text=answer.text.encode(errors="replace").decode(),
            ending="cut_off" if answer.cut_off else "complete",
            model=self.model,
            tokens=answer.tokens,
            cached=answer.cached,
            cost=None,
            empty_because=None if answer.text.strip() else f"{self.program.title} sent no text",
        )

    @contextmanager
    def _process(self, halt: threading.Event) -> Iterator[Process]:
        try:
            with temporary_process(self.program, self.settings.model_timeout, halt) as process:
                yield process
        except ProgramError as error:
            raise ProgramError(error.status_code, f"{self._meaning(error)} {str(error)[:600]}") from error
        except ToolUseError as error:
            raise UnavailableError(
                f"{self.program.label} offered or called a tool ({error}), though coevo turns them all off. "
                "Its reply was not used."
            ) from error

    def _meaning(self, error: ProgramError) -> str:
        title, log_in = self.program.title, _DRIVERS[self.program.name].LOG_IN
        return {
            401: f"{title} is not logged in. Run `{log_in}`. It said:",
            402: f"{self.model} has reached its usage limit. Go on when that resets. {title} said:",
            404: f"{title} has no model {self.name!r} for this login.",
        }.get(error.status_code, f"{self.model} gave no reply.")
