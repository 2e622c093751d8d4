"""The retry policy for model calls."""

from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

MAX_WAIT_S = 300
"""A server that asks for a longer wait is out of quota. The run stops, and can be resumed."""

_NO_CREDIT = ("insufficient_quota", "credit balance is too low")
_backoff = wait_random_exponential(multiplier=2, max=60)


def retrying(attempts: int, sleep: Callable[[float], None]) -> Retrying:
    def is_worth_it(error: BaseException) -> bool:
        return is_transient(error) and (retry_after(error) or 0) <= MAX_WAIT_S

    return Retrying(sleep, stop_after_attempt(attempts), _wait, retry_if_exception(is_worth_it), reraise=True)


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


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = retry_after(error) if error else None
    return _backoff(state) if asked is None else asked
