"""What the page about a bank shows: each skill's success over time, and what changed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby

from coevo.bank import decisions
from coevo.bank.bank import Bank
from coevo.bank.decisions import Decision
from coevo.bank.records import Entry, Use, now
from coevo.bank.standing import Standing, standings

_DAYS_SHOWN_APART = 31
_DECISIONS_SHOWN = 100


@dataclass(frozen=True)
class Period:
    start: date
    version: int
    """The one that the bank held at the time. 0 before it held any."""
    successes: int
    uses: int
    """Those with a known outcome."""
    model_labelled: int


@dataclass(frozen=True)
class Career:
    standing: Standing
    versions: Sequence[Entry]
    periods: Sequence[Period]


@dataclass(frozen=True)
class Overview:
    name: str
    today: datetime
    skills: Sequence[Standing]
    careers: Sequence[Career]
    """Of the skills that have been used or changed."""
    decisions: Sequence[Decision]
    candidates: dict[str, Entry]


def overview(bank: Bank) -> Overview:
    view = bank.now()
    skills, careers = standings(view), []
    for each in skills:
        if each.uses or each.entry.version > 1:
            versions = [entry for _, entry in view.history(each.entry.name)]
            careers.append(Career(each, versions, periods(each.uses, versions)))
    decided = sorted(view.documents(decisions.FOLDER, Decision), key=lambda each: each.made, reverse=True)
    return Overview(bank.path.name, now(), skills, careers, decided[:_DECISIONS_SHOWN], view.candidates())


def periods(uses: Sequence[Use], versions: Sequence[Entry]) -> list[Period]:
    """By day or, if that is too many, by week. A new version starts a new period. `uses` are in order."""
    known = [use for use in uses if use.passed is not None]
    weekly = len({use.when.astimezone(UTC).date() for use in known}) > _DAYS_SHOWN_APART

    def period(use: Use) -> tuple[date, int]:
        day = use.when.astimezone(UTC).date()
        version = max((entry.version for entry in versions if entry.made <= use.when), default=0)
        return day - timedelta(days=day.weekday() if weekly else 0), version

    grouped = ((key, list(members)) for key, members in groupby(known, period))
    return [
        Period(
            *key,
            successes=sum(bool(use.passed) for use in some),
            uses=len(some),
            model_labelled=sum(use.model_labelled for use in some),
        )
        for key, some in grouped
    ]
