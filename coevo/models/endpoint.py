"""Which model a role uses, where it is, and with which key."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, get_args

from coevo.errors import InputError, UnavailableError
from coevo.models.available import how_to_set_a_model
from coevo.models.library import known_abilities, litellm
from coevo.models.reply import Abilities
from coevo.models.subscription.model import Subscription, program_of
from coevo.settings import HEADER, AnyRole, Role, Settings, model_role

_KEY_NAMES = {
    "azure": "AZURE_API_KEY",
    "bedrock": "AWS_ACCESS_KEY_ID",
    "ollama_chat": "OLLAMA_API_KEY",
    "together_ai": "TOGETHERAI_API_KEY",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
}
_HOSTS_OF_CLAUDE = {"azure_ai", "bedrock", "litellm_proxy", "openrouter", "vertex_ai"}
_OLLAMA_WINDOW = 32_768
"""Ollama sets memory aside for the whole window, and few machines have enough for a model's largest."""


@dataclass(frozen=True)
class Endpoint:
    """One role's model, and how it is reached."""

    model: str
    settings: Settings
    """With the role's table in force."""

    @classmethod
    def of(cls, settings: Settings, role: AnyRole) -> Self:
        """Raises if the model is not set, has no provider, or lacks its key."""
        return cls(reachable_models(settings, [role])[role], settings.for_role(role))

    @property
    def provider(self) -> str:
        return provider_of(self.model)

    @property
    def subscription(self) -> Subscription | None:
        return Subscription.of(self.model, self.settings)

    @property
    def recipient(self) -> str:
        """Who gets the requests. litellm also takes an address from the provider's own variables."""
        if program := program_of(self.model):
            return f"the provider that {program} is logged in to"
        name = self.provider.removesuffix("_chat").upper()
        moved = os.environ.get(f"{name}_BASE_URL") or os.environ.get(f"{name}_API_BASE")
        return self.settings.api_base or moved or self.provider

    @property
    def is_claude(self) -> bool:
        """Wherever it is hosted, unless that is behind a server that only speaks OpenAI's protocol."""
        provider = self.provider
        return provider == "anthropic" or (provider in _HOSTS_OF_CLAUDE and "claude" in self.model.lower())

    @property
    def is_ollama(self) -> bool:
        return self.provider in ("ollama", "ollama_chat")

    @property
    def key_variable(self) -> str:
        return self.settings.api_key_env or _KEY_NAMES.get(self.provider, f"{self.provider.upper()}_API_KEY")

    @property
    def abilities(self) -> Abilities:
        """What litellm knows of the model, within the window that it is given."""
        known = known_abilities(self.model, self.settings.api_base)
        window = min(known.window or _OLLAMA_WINDOW, _OLLAMA_WINDOW) if self.is_ollama else known.window
        return replace(known, window=self.settings.context_tokens or window)

    def secrets(self) -> list[str]:
        """The values of the key and the headers."""
        names = [found["variable"] for found in HEADER.finditer(" ".join(self.settings.headers.values()))]
        return [value for name in (self.key_variable, *names) if (value := os.environ.get(name, "").strip())]

    def require_credentials(self) -> None:
        if self.subscription:  # its program is there, and finds its own login
            return
        self._headers()
        variable = self.key_variable
        if self._key() or os.environ.get(variable):
            return
        missing = litellm().validate_environment(self.model)["missing_keys"]
        if variable in missing and variable.endswith("_API_KEY"):  # other credentials have other sources
            raise UnavailableError(f"{self.model} needs a key. Set {variable}.")

    def arguments(self) -> dict[str, Any]:
        """For any of litellm's calls. The caller adds what is asked, and the longest reply."""
        settings = self.settings
        arguments = {
            "model": self.model,
            "api_base": settings.api_base,
            "api_key": self._key(),
            "extra_headers": self._headers() or None,
            "reasoning_effort": settings.reasoning_effort,
            "temperature": settings.temperature,
            "num_ctx": self.abilities.window if self.is_ollama else None,  # or it cuts the prompt in silence
            "timeout": settings.model_timeout,
            "max_retries": 0,  # its own retries ignore Retry-After, and repeat a 401
        }
        return {name: value for name, value in arguments.items() if value is not None}

    def _key(self) -> str | None:
        """None leaves it to litellm."""
        if self.settings.api_key_env:
            return self._value(self.settings.api_key_env, "a key")
        # Clients insist on a key even for a local server that wants none.
        return "not-set" if self.settings.api_base and not os.environ.get(self.key_variable) else None

    def _headers(self) -> dict[str, str]:
        return {
            name: found["scheme"] + self._value(found["variable"], f"the header {name}")
            for name, template in self.settings.headers.items()
            if (found := HEADER.fullmatch(template))
        }

    def _value(self, variable: str, use: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            raise UnavailableError(f"{self.model} needs {use}. Set {variable}.")
        if not (value.isascii() and value.isprintable()):
            raise UnavailableError(f"{variable} cannot be sent as {use}: it must be one line of ASCII.")
        return value


def chosen_models(settings: Settings, roles: Sequence[AnyRole] = get_args(Role)) -> dict[AnyRole, str]:
    models = {role: model for role in roles if (model := settings.model_for(role))}
    if unset := [model_role(role).replace("_", " ") for role in roles if role not in models]:
        for_whom = f" for the {unset[0]}" if any(map(settings.model_for, get_args(Role))) else ""
        raise InputError(f"No model is set{for_whom}. {how_to_set_a_model()}")
    return models


def reachable_models(settings: Settings, roles: Sequence[AnyRole] = get_args(Role)) -> dict[AnyRole, str]:
    """Each role's model. Raises if one is not set, has no provider, or lacks its key."""
    models = chosen_models(settings, roles)
    for role, model in models.items():
        Endpoint(model, settings.for_role(role)).require_credentials()
    return models


@cache
def provider_of(model: str) -> str:
    if program := program_of(model):
        return program
    try:
        return str(litellm().get_llm_provider(model)[1])
    except litellm().BadRequestError as error:
        raise InputError(
            f"The model {model!r} names no provider. Write it as PROVIDER/NAME: for instance "
            f"ollama_chat/{model}, or openai/{model} with --api-base for any OpenAI-compatible server."
        ) from error
