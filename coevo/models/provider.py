"""Calls to live models, under the retry policy and the budget."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from coevo.errors import UnavailableError
from coevo.models import failures
from coevo.models.budget import Budget, HaltedError
from coevo.models.completion import completion
from coevo.models.endpoint import Endpoint
from coevo.models.prices import lost_reply
from coevo.models.reply import Abilities, Cursor, ImageRefusedError, Message, Reply, Tool
from coevo.models.response import read_reply, rough_tokens
from coevo.models.retry import MAX_WAIT_S, retrying
from coevo.settings import AnyRole, Settings

_Result = TypeVar("_Result")


class ContextFullError(UnavailableError):
    """The request does not fit the model's context window."""


@dataclass(frozen=True)
class Provider:
    settings: Settings
    halt: threading.Event
    budget: Budget | None = None
    on_lost: Callable[[Cursor, Reply], None] = lambda _place, _reply: None
    """Counts a try that may be billed though no reply came. It raises if there is to be no other."""

    def abilities(self, role: AnyRole) -> Abilities:
        endpoint = Endpoint.of(self.settings, role)
        if subscription := endpoint.subscription:
            with self._explaining(endpoint):
                return subscription.abilities(self.halt)
        known = endpoint.abilities
        vision = known.vision if self.settings.vision is None else self.settings.vision
        calls = {"auto": known.tool_calls, "native": True, "text": False}[self.settings.tool_calls]
        return Abilities(known.window, vision, calls)

    def complete(self, place: Cursor, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        endpoint = Endpoint.of(self.settings, place.role)

        def on_lost() -> None:
            self.on_lost(place, lost_reply(endpoint, rough_tokens(messages)))

        try:
            if subscription := endpoint.subscription:
                return self.call(endpoint, partial(subscription.ask, messages, self.halt), on_lost)
            response = self.call(endpoint, partial(_completion, endpoint, messages, tools), on_lost)
        except ContextFullError:
            if place.turn == 1:
                raise
            return Reply(text="", ending="context_full", model=endpoint.model)
        return read_reply(endpoint, messages, response, native=bool(tools))

    def call(
        self, endpoint: Endpoint, send: Callable[[], _Result], on_lost: Callable[[], None] = lambda: None
    ) -> _Result:
        """`send` makes one try, and reads the whole reply. An error with a status is explained.

        `on_lost` is called after each try that timed out or broke off.
        """
        one_try = partial(self._try, endpoint, send, on_lost)
        with self._explaining(endpoint):
            return retrying(self.settings.model_attempts, self._sleep)(one_try)

    @contextmanager
    def _explaining(self, endpoint: Endpoint) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if failures.status_of(error) is None:
                raise
            if failures.is_too_long(error):
                message = f"The first prompt does not fit the context window of {endpoint.model}."
                raise ContextFullError(f"{message} Use a larger model.") from error
            explanation = failures.explain(endpoint, error)
            if self.budget and failures.stops_every_task(error):
                self.budget.stop(explanation)
                raise HaltedError from error
            raise UnavailableError(explanation) from error

    def _sleep(self, seconds: float) -> None:
        if self.budget:
            self.budget.sleep(seconds, self.halt)
        elif self.halt.wait(seconds):
            raise HaltedError

    def _try(self, endpoint: Endpoint, send: Callable[[], _Result], on_lost: Callable[[], None]) -> _Result:
        if self.budget:
            self.budget.admit(endpoint.provider, self.halt)
        try:
            return send()
        except Exception as error:
            if failures.may_be_billed(error):
                on_lost()
            wait = failures.retry_after(error) or 0
            if self.budget and failures.status_of(error) == 429 and 0 < wait <= MAX_WAIT_S:
                self.budget.hold(endpoint.provider, wait)
            raise


def _completion(endpoint: Endpoint, messages: Sequence[Message], tools: Sequence[Tool]) -> Any:
    try:
        return completion(endpoint, messages=list(messages), tools=list(tools) or None)
    except Exception as error:
        has_images = any(isinstance(message["content"], list) for message in messages)
        if has_images and failures.may_be_an_image(error):
            raise ImageRefusedError from error
        raise
