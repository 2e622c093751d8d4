"""The retry policy for model calls."""

from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from coevo.models.failures import is_transient, retry_after

MAX_WAIT_S = 300
"""A server that asks for a longer wait is out of quota. The run stops, and can be resumed."""

_backoff = wait_random_exponential(multiplier=2, max=60)


def retrying(attempts: int, sleep: Callable[[float], None]) -> Retrying:
    def is_worth_it(error: BaseException) -> bool:
        return is_transient(error) and (retry_after(error) or 0) <= MAX_WAIT_S

    return Retrying(sleep, stop_after_attempt(attempts), _wait, retry_if_exception(is_worth_it), reraise=True)


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = retry_after(error) if error else None
    return _backoff(state) if asked is None else asked
