"""litellm, and what it knows of models and tokens."""

import os
import sys
import threading
from functools import cache, lru_cache
from types import ModuleType

from coevo.models.reply import Abilities

latest = threading.local()
"""Its `call` is what litellm has logged of this thread's latest call."""


@cache
def litellm() -> ModuleType:
    """Imported late, as that takes seconds. Left alone, it would download tables and load a stray .env."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    vars(litellm)["REPEATED_STREAMING_CHUNK_LIMIT"] = sys.maxsize  # a table of zeros is no broken stream
    litellm.input_callback.append(lambda call: setattr(latest, "call", call))
    return litellm


@cache
def known_abilities(model: str, api_base: str | None) -> Abilities:
    """`responses/` in a name chooses a protocol, and is not in litellm's table."""
    try:
        known = litellm().get_model_info(model.replace("/responses/", "/"), api_base=api_base)
    except Exception:  # noqa: BLE001 (for a model that it does not know, it may raise a bare Exception)
        return Abilities()
    # For `ollama/`, unlike `ollama_chat/`, litellm only imitates tool calls.
    calls = bool(known.get("supports_function_calling")) and not model.startswith("ollama/")
    return Abilities(known.get("max_input_tokens"), bool(known.get("supports_vision")), calls)


@lru_cache(maxsize=8192)
def count_tokens(text: str) -> int:
    """By the tokeniser that litellm ships. Given a model's name, it might download that model's own."""
    return int(litellm().token_counter(text=text))
