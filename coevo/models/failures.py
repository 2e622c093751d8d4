"""Telling a provider's errors apart, and explaining them."""

import json
import os
import re

from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from coevo.models.endpoint import Endpoint
from coevo.models.library import litellm
from coevo.models.subscription.request import ProgramError

_NO_CREDIT = ("insufficient_quota", "credit balance is too low", "specified API usage limits")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


def status_of(error: BaseException) -> int | None:
    """litellm's errors share no base class of its own, but each has a status, even with no response."""
    return getattr(error, "status_code", None)


def is_transient(error: BaseException) -> bool:
    status = status_of(error) or 0
    return (status in (408, 409, 429) or status >= 500) and not is_out_of_credit(error)


def is_out_of_credit(error: BaseException) -> bool:
    """OpenAI says so with a 429, and Anthropic with a 400."""
    return status_of(error) == 402 or any(words in _all_said(error) for words in _NO_CREDIT)


def stops_every_task(error: Exception) -> bool:
    """The key, the account, the model's name or a setting is at fault."""
    return status_of(error) in (401, 403, 404) or is_out_of_credit(error) or _is_unsupported(error)


def may_be_billed(error: Exception) -> bool:
    """The try timed out, or its stream broke off."""
    return status_of(error) in (408, 504) or not getattr(error, "is_pre_first_chunk", True)


def retry_after(error: BaseException) -> float | None:
    if found := _RETRY_DELAY.search(_all_said(error)):  # Gemini sends no header
        return float(found[1])
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    try:
        return Retry().parse_retry_after(value)
    except (InvalidHeader, ValueError):  # ValueError: a date that does not exist
        return None


def is_too_long(error: Exception) -> bool:
    """litellm passes on Anthropic's 413 as a 400."""
    is_too_large = status_of(error) == 413 or "request_too_large" in str(error)
    return is_too_large or isinstance(error, litellm().ContextWindowExceededError)


def may_be_an_image(error: Exception) -> bool:
    """Servers share no way to say so: some answer 400, some 404, and some 500."""
    status = status_of(error)
    if status in (401, 429) or is_too_long(error) or is_out_of_credit(error):
        return False
    return status in (400, 415, 422) or "image" in str(error).lower()


def explain(endpoint: Endpoint, error: Exception) -> str:
    if isinstance(error, ProgramError):
        return str(error)
    model, variable, status = endpoint.model, endpoint.key_variable, status_of(error)
    said = str(getattr(error, "original_exception", None) or error)
    for secret in sorted(endpoint.secrets(), key=len, reverse=True):
        said = said.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
    said = said[:600]
    if is_out_of_credit(error):
        return f"The account for {model} has no credit left, or is at its spending limit. It said: {said}"
    if _is_unsupported(error):
        return (
            f"{model} does not take one of its settings, such as `temperature` or `reasoning_effort`: {said}"
        )
    if status in (401, 403):
        advice = f"Check {variable}" if os.environ.get(variable) else f"Set {variable}"
        return f"{model} refused the key (HTTP {status}). {advice}. The provider said: {said}"
    where = f"{model} at {endpoint.settings.api_base}" if endpoint.settings.api_base else model
    if is_transient(error):
        return f"{where} gave no reply, and coevo has stopped trying. The last error: {said}"
    return f"{where} refused the request (HTTP {status}): {said}"


def _is_unsupported(error: Exception) -> bool:
    return isinstance(error, litellm().UnsupportedParamsError)


def _all_said(error: BaseException) -> str:
    """OpenAI's code for an error is in its body alone."""
    return f"{error} {getattr(error, 'body', '')}"
