"""What the page about a bank shows: each skill's success over time, and what changed it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, timedelta
from itertools import groupby
from typing import Any

from coevo.bank import records
from coevo.bank.bank import Bank
from coevo.bank.records import Decision, Entry, Use, now
from coevo.bank.skill_use import skill_usage

_DAYS_SHOWN_APART = 31
_DECISIONS_SHOWN = 100


def bank_page(bank: Bank) -> dict[str, Any]:
    view = bank.now()
    skills, histories = skill_usage(view), []
    for skill in skills:
        if skill.uses or skill.entry.version > 1:
            versions = [entry for _, entry in view.history(skill.entry.name)]
            histories.append((skill.entry.name, versions, list(_periods(skill.uses, versions))))
    decided = sorted(view.documents(records.DECISIONS, Decision), key=lambda each: each.made, reverse=True)
    return {
        "name": bank.path.name,
        "today": now(),
        "skills": skills,
        "histories": histories,
        "decisions": decided[:_DECISIONS_SHOWN],
        "pending": view.pending(),
    }


def _periods(uses: Sequence[Use], versions: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """By day or, if that is too many, by week. A new version starts a new period. `uses` are in order."""
    known = [use for use in uses if use.passed is not None]
    weekly = len({use.when.astimezone(UTC).date() for use in known}) > _DAYS_SHOWN_APART

    def period(use: Use) -> tuple[date, int]:
        """Its first day, and the version that the bank held then, or 0."""
        day = use.when.astimezone(UTC).date()
        version = max((entry.version for entry in versions if entry.made <= use.when), default=0)
        return day - timedelta(days=day.weekday() if weekly else 0), version

    for (start, version), members in groupby(known, period):
        some = list(members)
        passed, labelled = sum(bool(use.passed) for use in some), sum(use.model_labelled for use in some)
        yield {"start": start, "version": version, "passed": passed, "uses": len(some), "labelled": labelled}
