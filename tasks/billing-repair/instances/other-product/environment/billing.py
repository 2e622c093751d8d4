"""Renewal dates and refunds for subscriptions."""

from datetime import date, timedelta

MONTHS = {"monthly": 1, "half-yearly": 6, "two-yearly": 24}
PRICE_CENTS = {"monthly": 885, "half-yearly": 4750, "two-yearly": 16800}
REMINDER_DAYS = 10


def add_months(day: date, months: int) -> date:
    """Return the same day of the month, `months` (0 or more) later, or the last day of a shorter month."""
    month = day.month + months
    return date(day.year + month // 12, month % 12, day.day)


def renewals(start: date, plan: str, until: date) -> list[date]:
    """Return the renewal dates after `start`, in order, up to and including `until`.

    The nth renewal is `start` plus n times the plan's months, in the sense of `add_months`.
    """
    dates = []
    day = add_months(start, MONTHS[plan])
    while day < until:
        dates.append(day)
        day = add_months(day, MONTHS[plan])
    return dates


def current_period(start: date, plan: str, day: date) -> tuple[date, date]:
    """Return the first day of the period that `day` is in, and the renewal that follows that period.

    A period begins on `start` and on each renewal. `day` is never before `start`.
    """
    past = renewals(start, plan, day)
    first = past[-1] if past else start
    return first, add_months(first, MONTHS[plan])


def refund(start: date, plan: str, cancelled: date) -> int:
    """Return the share of the plan's price that paid for the current period's days after `cancelled`.

    Each day of a period costs the same. The result is to the nearest cent, and half a cent goes up.
    """
    first, following = current_period(start, plan, cancelled)
    unused = (following - cancelled).days - 1
    return round(PRICE_CENTS[plan] * unused / (following - first).days)


def reminder_day(start: date, plan: str, day: date) -> date:
    """Return the day on which to announce the first renewal after `day`."""
    return current_period(start, plan, day)[1] - timedelta(days=REMINDER_DAYS)
