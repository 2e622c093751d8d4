"""Calls to live models, under the retry policy and the budget."""

import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from coevo.errors import UnavailableError
from coevo.models.budget import Budget, HaltedError
from coevo.models.endpoint import Endpoint
from coevo.models.failures import (
    explain,
    is_out_of_credit,
    is_too_long,
    may_be_an_image,
    retry_after,
    status_of,
)
from coevo.models.library import known_abilities, litellm
from coevo.models.reply import Abilities, Cursor, ImageRefusedError, Message, Reply, Tool
from coevo.models.response import read_reply
from coevo.models.retry import MAX_WAIT_S, retrying
from coevo.settings import AnyRole, Settings

_Result = TypeVar("_Result")

_HOSTS_OF_CLAUDE = {"azure_ai", "bedrock", "litellm_proxy", "openrouter", "vertex_ai"}
# The first marker serves all of a role's conversations.
_CACHE_MARKERS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]


class ContextFullError(UnavailableError):
    """The request does not fit the model's context window."""


@dataclass(frozen=True)
class Provider:
    settings: Settings
    halt: threading.Event
    budget: Budget | None = None

    def abilities(self, role: AnyRole) -> Abilities:
        model = Endpoint.of(self.settings, role).model
        known = known_abilities(model, self.settings.api_base)
        vision = known.vision if self.settings.vision is None else self.settings.vision
        calls = {"auto": known.tool_calls, "native": True, "text": False}[self.settings.tool_calls]
        return Abilities(self.settings.context_tokens or known.window, vision, calls)

    def complete(self, place: Cursor, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        endpoint = Endpoint.of(self.settings, place.role)
        try:
            response = self.call(endpoint, partial(_completion, endpoint, messages, tools))
        except ContextFullError:
            if place.turn == 1:
                raise
            return Reply(text="", ending="context_full", model=endpoint.model)
        return read_reply(endpoint.model, messages, response, native=bool(tools))

    def call(self, endpoint: Endpoint, send: Callable[[], _Result]) -> _Result:
        """`send` makes one try, and reads the whole reply. An error with a status is explained."""
        try:
            return retrying(self.settings.model_attempts, self._sleep)(lambda: self._try(endpoint, send))
        except Exception as error:
            if status_of(error) is None:
                raise
            if is_too_long(error):
                message = f"The first prompt does not fit the context window of {endpoint.model}."
                raise ContextFullError(f"{message} Use a larger model.") from error
            explanation = explain(endpoint, error)
            # The key or the model's name is at fault, so no other task would fare better.
            if self.budget and (status_of(error) in (401, 403, 404) or is_out_of_credit(error)):
                self.budget.stop(explanation)
                raise HaltedError from error
            raise UnavailableError(explanation) from error

    def _sleep(self, seconds: float) -> None:
        if self.budget:
            self.budget.sleep(seconds, self.halt)
        elif self.halt.wait(seconds):
            raise HaltedError

    def _try(self, endpoint: Endpoint, send: Callable[[], _Result]) -> _Result:
        if self.budget:
            self.budget.admit(endpoint.provider, self.halt)
        try:
            return send()
        except Exception as error:
            wait = retry_after(error) or 0
            if self.budget and status_of(error) == 429 and 0 < wait <= MAX_WAIT_S:
                self.budget.hold(endpoint.provider, wait)
            raise


def _completion(endpoint: Endpoint, messages: Sequence[Message], tools: Sequence[Tool]) -> Any:
    try:
        return litellm().completion(
            **endpoint.arguments(),
            messages=[dict(message) for message in messages],
            tools=deepcopy(list(tools)) or None,
            max_tokens=endpoint.settings.max_reply_tokens,
            cache_control_injection_points=deepcopy(_CACHE_MARKERS) if _needs_markers(endpoint) else None,
        )
    except Exception as error:
        if any(isinstance(message["content"], list) for message in messages) and may_be_an_image(error):
            raise ImageRefusedError from error
        raise


def _needs_markers(endpoint: Endpoint) -> bool:
    """Claude does, wherever it is hosted. A server that only speaks OpenAI's protocol may refuse them."""
    provider = endpoint.provider
    return provider == "anthropic" or (provider in _HOSTS_OF_CLAUDE and "claude" in endpoint.model.lower())
