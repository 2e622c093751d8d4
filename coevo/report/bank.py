"""What the page about a bank shows: each skill's success over time, and what changed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from itertools import groupby
from typing import Any

from coevo.bank import records
from coevo.bank.bank import Bank
from coevo.bank.records import Decision, Entry, Use, now
from coevo.bank.usage import skill_usage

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


def bank_page(bank: Bank) -> dict[str, Any]:
    view = bank.now()
    skills, histories = skill_usage(view), []
    for skill in skills:
        if skill.uses or skill.entry.version > 1:
            versions = [entry for _, entry in view.history(skill.entry.name)]
            histories.append((skill.entry.name, versions, periods(skill.uses, versions)))
    decided = sorted(view.documents(records.DECISIONS, Decision), key=lambda each: each.made, reverse=True)
    return {
        "name": bank.path.name,
        "today": now(),
        "skills": skills,
        "histories": histories,
        "decisions": decided[:_DECISIONS_SHOWN],
        "pending": view.pending(),
    }


def periods(uses: Sequence[Use], versions: Sequence[Entry]) -> list[Period]:
    """By day or, if that is too many, by week. A new version starts a new period. `uses` are in order."""
    known = [use for use in uses if use.passed is not None]
    weekly = len({use.when.astimezone(UTC).date() for use in known}) > _DAYS_SHOWN_APART

    def period(use: Use) -> tuple[date, int]:
        day = use.when.astimezone(UTC).date()
        version = max((entry.version for entry in versions if entry.made <= use.when), default=0)
        return day - timedelta(days=day.weekday() if weekly else 0), version

    found = []
    for (start, version), members in groupby(known, period):
        some = list(members)
        successes, labelled = sum(bool(use.passed) for use in some), sum(use.model_labelled for use in some)
        found.append(Period(start, version, successes, len(some), labelled))
    return found
