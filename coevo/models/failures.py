"""Telling a provider's errors apart, and explaining them."""

import os

from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from coevo.models.endpoint import Endpoint
from coevo.models.library import litellm

_NO_CREDIT = ("insufficient_quota", "credit balance is too low")


def status_of(error: BaseException) -> int | None:
    """litellm's errors share no base class of its own, but each has a status, even with no response."""
    return getattr(error, "status_code", None)


def is_transient(error: BaseException) -> bool:
    status = status_of(error) or 0
    return (status in (408, 409, 429) or status >= 500) and not is_out_of_credit(error)


def is_out_of_credit(error: BaseException) -> bool:
    """OpenAI says so with a 429, and Anthropic with a 400."""
    return status_of(error) == 402 or any(words in str(error) for words in _NO_CREDIT)


def retry_after(error: BaseException) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    try:
        return Retry().parse_retry_after(value)
    except (InvalidHeader, ValueError):  # ValueError: a date that does not exist
        return None


def is_too_long(error: Exception) -> bool:
    return isinstance(error, litellm().ContextWindowExceededError) or status_of(error) == 413


def may_be_an_image(error: Exception) -> bool:
    """Servers share no way to say so: some answer 400, some 404, and some 500."""
    status = status_of(error)
    if status in (401, 429) or is_too_long(error) or is_out_of_credit(error):
        return False
    return status in (400, 415, 422) or "image" in str(error).lower()


def explain(endpoint: Endpoint, error: Exception) -> str:
    model, variable, status = endpoint.model, endpoint.key_variable, status_of(error)
    key = os.environ.get(variable)
    said = (str(error).replace(key, "[key]") if key else str(error))[:600]
    if status in (401, 403):
        advice = f"Check {variable}" if key else f"Set {variable}"
        return f"{model} refused the key (HTTP {status}). {advice}. The provider said: {said}"
    where = f"{model} at {endpoint.settings.api_base}" if endpoint.settings.api_base else model
    if is_transient(error):
        return f"{where} gave no reply, and coevo has stopped trying. The last error: {said}"
    return f"{where} refused the request (HTTP {status}): {said}"
