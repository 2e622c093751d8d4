"""What a call costs, by the user's price or else by litellm's."""

from collections.abc import Iterable, Iterator
from typing import get_args

from coevo.errors import InputError
from coevo.models.endpoint import Endpoint
from coevo.models.library import litellm
from coevo.models.reply import Reply
from coevo.models.subscription.model import program_of
from coevo.settings import Price, Role, Settings

_MILLION = 1_000_000
_LOST_REPLY_TOKENS = 2000
"""A guess at what a model wrote in a try whose reply never arrived."""


def price_of(endpoint: Endpoint) -> Price | None:
    """litellm's table is read directly, since its own look-up may ask a server."""
    if own := endpoint.settings.prices.get(endpoint.model):
        return own
    for name in (endpoint.model, endpoint.model.partition("/")[2], endpoint.model.rpartition("/")[2]):
        known = litellm().model_cost.get(name, {})
        if known.get("input_cost_per_token") and known["litellm_provider"].startswith(endpoint.provider):
            rates = {side: known.get(f"{side}_cost_per_token", 0) * _MILLION for side in ("input", "output")}
            return Price(**rates)
    return None


def cost_of(endpoint: Endpoint, read: int, written: int, cached: int = 0, stated: float = 0) -> float | None:
    """`cached` is part of `read`. litellm `stated` a cost that allows for more, such as writes to a cache."""
    if stated and endpoint.model not in endpoint.settings.prices:
        return stated
    if not (price := price_of(endpoint)):
        return None
    from_cache = price.input if price.cached is None else price.cached
    return ((read - cached) * price.input + cached * from_cache + written * price.output) / _MILLION


def lost_reply(endpoint: Endpoint, read: int) -> Reply:
    """It stands in the journal for a try that the provider may bill, though no reply came."""
    written = min(endpoint.settings.max_reply_tokens or _LOST_REPLY_TOKENS, _LOST_REPLY_TOKENS)
    return Reply(
        text="",
        model=endpoint.model,
        tokens=read + written,
        cost=cost_of(endpoint, read, written),
        empty_because="the try timed out or broke off, and what it used is an estimate",
    )


def price_warnings(settings: Settings, models: Iterable[str | None] = ()) -> Iterator[str]:
    """Given no models, those of all the roles."""
    named = sorted({model for model in models or map(settings.model_for, get_args(Role)) if model})
    if not settings.replay and (unpriced := [m for m in named if _lacks_a_price(Endpoint(m, settings))]):
        yield (
            f"No price is known for {', '.join(unpriced)}, so the cost cap cannot be relied on. "
            f'In ./coevo.toml, prices."{unpriced[0]}" = {{input = 3, output = 15}} gives one, '
            "in dollars for a million tokens."
        )


def _lacks_a_price(endpoint: Endpoint) -> bool:
    try:
        return not (endpoint.is_ollama or program_of(endpoint.model) or price_of(endpoint))
    except InputError:  # a name that litellm cannot place is explained where it is used
        return False
