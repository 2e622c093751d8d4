"""Which model a role uses, where it is, and with which key."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, get_args

from coevo.errors import InputError, UnavailableError
from coevo.models.library import litellm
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


@dataclass(frozen=True)
class Endpoint:
    """One role's model, and how it is reached."""

    model: str
    settings: Settings

    @classmethod
    def of(cls, settings: Settings, role: AnyRole) -> Self:
        """Raises if the model is not set, has no provider, or lacks its key."""
        return cls(reachable_models(settings, [role])[role], settings)

    @property
    def provider(self) -> str:
        return provider_of(self.model)

    @property
    def key_variable(self) -> str:
        return key_name(self.model)

    def arguments(self) -> dict[str, Any]:
        """For any of litellm's calls. The caller adds what is asked, and the longest reply."""
        settings = self.settings
        # Clients insist on a key even for a local server that wants none.
        keyless = settings.api_base and not os.environ.get(self.key_variable)
        return {
            "model": self.model,
            "api_base": settings.api_base,
            "api_key": "not-set" if keyless else None,
            "timeout": settings.model_timeout,
            "max_retries": 0,  # its own retries ignore Retry-After, and repeat a 401
        }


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
