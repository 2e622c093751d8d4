"""Live models, through litellm."""

import os
import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from coevo.errors import InputError, UnavailableError
from coevo.models.budget import Budget, HaltedError
from coevo.models.library import known_abilities, litellm
from coevo.models.reasoning import is_all_reasoning
from coevo.models.reply import Abilities, Cursor, ImageRefusedError, Message, Reply
from coevo.models.retry import MAX_WAIT_S, is_out_of_credit, is_transient, retry_after, retrying, status_of
from coevo.settings import AnyRole, Role, Settings, model_role

HOW_TO_SET_A_MODEL = """\
Pass --model, set COEVO_MODEL, or put `model = "..."` in coevo.toml.
  A hosted model:  export ANTHROPIC_API_KEY=...  and pass  --model anthropic/claude-sonnet-4-5
                   (or OPENAI_API_KEY with openai/NAME, or GEMINI_API_KEY with gemini/NAME)
  Ollama:          ollama pull qwen3-coder  and pass  --model ollama_chat/qwen3-coder
  No model at all: coevo demo"""

_KEY_NAMES = {
    "azure": "AZURE_API_KEY",
    "bedrock": "AWS_ACCESS_KEY_ID",
    "ollama_chat": "OLLAMA_API_KEY",
    "together_ai": "TOGETHERAI_API_KEY",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
}

_TOKENS_PER_IMAGE = 1500
_HOSTS_OF_CLAUDE = {"azure_ai", "bedrock", "litellm_proxy", "openrouter", "vertex_ai"}
# The first marker serves all of a role's conversations.
_CACHE_MARKERS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]


def chosen_models(settings: Settings, roles: Sequence[AnyRole] = get_args(Role)) -> dict[AnyRole, str]:
    models = {role: model for role in roles if (model := settings.model_for(role))}
    if unset := [model_role(role).replace("_", " ") for role in roles if role not in models]:
        for_whom = f" for the {unset[0]}" if any(map(settings.model_for, get_args(Role))) else ""
        raise InputError(f"No model is set{for_whom}. {HOW_TO_SET_A_MODEL}")
    return models


def reachable_models(settings: Settings, roles: Sequence[AnyRole] = get_args(Role)) -> dict[AnyRole, str]:
    """Each role's model. Raises if one is not set, has no provider, or lacks its key."""
    models = chosen_models(settings, roles)
    for model in models.values():
        variable = key_name(model)
        if settings.api_base or os.environ.get(variable):  # a server of one's own may need no key
            continue
        missing = litellm().validate_environment(model)["missing_keys"]
        if variable in missing and variable.endswith("_API_KEY"):  # other credentials have other sources
            raise UnavailableError(f"{model} needs a key. Set {variable}.")
    return models


def key_name(model: str) -> str:
    """The variable that holds the key for `model`."""
    provider = provider_of(model)
    return _KEY_NAMES.get(provider, f"{provider.upper()}_API_KEY")


@cache
def provider_of(model: str) -> str:
    try:
        return str(litellm().get_llm_provider(model)[1])
    except litellm().BadRequestError as error:
        raise InputError(
            f"The model {model!r} names no provider. Write it as PROVIDER/NAME: for instance "
            f"ollama_chat/{model}, or openai/{model} with --api-base for any OpenAI-compatible server."
        ) from error


@dataclass(frozen=True)
class Provider:
    settings: Settings
    halt: threading.Event
    budget: Budget | None = None

    def abilities(self, role: AnyRole) -> Abilities:
        model = reachable_models(self.settings, [role])[role]
        known = known_abilities(model, self.settings.api_base)
        vision = known.vision if self.settings.vision is None else self.settings.vision
        return Abilities(self.settings.context_tokens or known.window, vision)

    def complete(self, place: Cursor, messages: Sequence[Message]) -> Reply:
        model = reachable_models(self.settings, [place.role])[place.role]
        try:
            response = retrying(self.settings.model_attempts, self._sleep)(self._try, model, messages)
        except Exception as error:
            if status_of(error) is None:
                raise
            if _is_too_long(error):
                if place.turn > 1:
                    return Reply(text="", ending="context_full", model=model)
                message = f"The first prompt does not fit the context window of {model}. Use a larger model."
                raise UnavailableError(message) from error
            explanation = self._explain(model, error)
            # The key or the model's name is at fault, so no other task would fare better.
            if self.budget and (status_of(error) in (401, 403, 404) or is_out_of_credit(error)):
                self.budget.stop(explanation)
                raise HaltedError from error
            raise UnavailableError(explanation) from error
        return _reply(model, messages, response)

    def _sleep(self, seconds: float) -> None:
        if self.budget:
            self.budget.sleep(seconds, self.halt)
        elif self.halt.wait(seconds):
            raise HaltedError

    def _try(self, model: str, messages: Sequence[Message]) -> Any:
        if self.budget:
            self.budget.admit(provider_of(model), self.halt)
        try:
            return self._call(model, messages)
        except Exception as error:
            if any(isinstance(message["content"], list) for message in messages) and _may_be_an_image(error):
                raise ImageRefusedError from error
            wait = retry_after(error) or 0
            if self.budget and status_of(error) == 429 and 0 < wait <= MAX_WAIT_S:
                self.budget.hold(provider_of(model), wait)
            raise

    def _call(self, model: str, messages: Sequence[Message]) -> Any:
        settings = self.settings
        # Clients insist on a key even for a local server that wants none.
        keyless = settings.api_base and not os.environ.get(key_name(model))
        return litellm().completion(
            model=model,
            messages=[dict(message) for message in messages],
            api_base=settings.api_base,
            api_key="not-set" if keyless else None,
            timeout=settings.model_timeout,
            max_tokens=settings.max_reply_tokens,
            max_retries=0,  # its own retries ignore Retry-After, and repeat a 401
            cache_control_injection_points=deepcopy(_CACHE_MARKERS) if _needs_markers(model) else None,
        )

    def _explain(self, model: str, error: Exception) -> str:
        variable, status = key_name(model), status_of(error)
        key = os.environ.get(variable)
        said = (str(error).replace(key, "[key]") if key else str(error))[:600]
        if status in (401, 403):
            advice = f"Check {variable}" if key else f"Set {variable}"
            return f"{model} refused the key (HTTP {status}). {advice}. The provider said: {said}"
        where = f"{model} at {self.settings.api_base}" if self.settings.api_base else model
        if is_transient(error):
            return f"{where} gave no reply, and coevo has stopped trying. The last error: {said}"
        return f"{where} refused the request (HTTP {status}): {said}"


def _is_too_long(error: Exception) -> bool:
    return isinstance(error, litellm().ContextWindowExceededError) or status_of(error) == 413


def _may_be_an_image(error: Exception) -> bool:
    """Servers share no way to say so: some answer 400, some 404, and some 500."""
    status = status_of(error)
    if status in (401, 429) or _is_too_long(error) or is_out_of_credit(error):
        return False
    return status in (400, 415, 422) or "image" in str(error).lower()


def _needs_markers(model: str) -> bool:
    """Claude does, wherever it is hosted. A server that only speaks OpenAI's protocol may refuse them."""
    provider = provider_of(model)
    return provider == "anthropic" or (provider in _HOSTS_OF_CLAUDE and "claude" in model.lower())


def _rough_tokens(message: Message) -> int:
    content = message["content"]
    pieces = [{"text": content}] if isinstance(content, str) else content
    return sum(len(piece["text"]) // 4 if "text" in piece else _TOKENS_PER_IMAGE for piece in pieces)


def _reply(model: str, messages: Sequence[Message], response: Any) -> Reply:
    choice = response.choices[0] if response.choices else None
    text = (choice and choice.message.content) or ""
    usage = getattr(response, "usage", None)
    # A server that reports no usage must not slip past the token cap.
    estimate = len(text) // 4 + sum(map(_rough_tokens, messages))
    return Reply(
        text=text.encode(errors="replace").decode(),
        ending="cut_off" if choice and choice.finish_reason == "length" else "complete",
        model=model,
        tokens=(usage and usage.total_tokens) or estimate,
        cost=response._hidden_params.get("response_cost") or None,  # an unknown model costs None or 0.0
        empty_because=_why_empty(choice, text) if not text.strip() or is_all_reasoning(text) else None,
    )


def _why_empty(choice: Any, text: str) -> str:
    if not choice:
        return "the server sent no message"
    message = choice.message
    refusal = getattr(message, "refusal", None)
    if refusal or choice.finish_reason == "content_filter":
        return f"the model refused ({str(refusal or 'a content filter')[:300]!r})"
    if choice.finish_reason == "length":
        return "the token limit was spent before any answer, as on reasoning (raise `max_reply_tokens`)"
    if text.strip() or getattr(message, "reasoning_content", None):
        return "all its text was reasoning (see how the server tells `reasoning_content` from `content`)"
    return "it called a tool, and coevo offers none" if message.tool_calls else "the server sent no text"
