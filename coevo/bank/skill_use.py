"""How each skill's uses have gone, and which are proposed for archiving."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from toolz import groupby

from coevo.bank.records import USAGE, Entry, Use
from coevo.bank.view import View

STALE_AFTER = timedelta(days=90)
RECENT = 5
FAILURES = 3


@dataclass(frozen=True)
class SkillUsage:
    entry: Entry
    archived: bool
    uses: Sequence[Use]
    """Oldest first."""
    archived_elsewhere: bool

    @property
    def successes(self) -> int:
        return sum(use.passed is True for use in self.uses)

    @property
    def failures(self) -> int:
        return sum(use.passed is False for use in self.uses)

    def why_archive(self, today: datetime) -> str | None:
        """Failures count against the version that had them, and not against the one that mends them."""
        if self.archived:
            return None
        recent = [use.passed for use in self.uses if use.when >= self.entry.made and use.passed is not None]
        if (failed := recent[-RECENT:].count(False)) >= FAILURES:
            return f"it failed in {failed} of its last {len(recent[-RECENT:])} uses"
        idle = today - max([self.entry.made, *(use.when for use in self.uses)])
        if idle > STALE_AFTER:
            return f"it has not been used for {idle.days} days"
        return "it has been archived in another copy of the bank" if self.archived_elsewhere else None


def skill_usage(view: View, name: str | None = None) -> list[SkillUsage]:
    """Of one skill, or of all."""
    stored = view.documents(f"{USAGE}/{name}" if name else USAGE, Use)
    uses = groupby(lambda use: use.name, sorted(stored, key=lambda use: use.when))
    entries = sorted(view.entries([name] if name else view.names()).items())
    elsewhere = {skill for skill, members in view.archived_by.items() if members - {view.member}}
    return [SkillUsage(entry, view.is_archived(n), uses.get(n, ()), n in elsewhere) for n, entry in entries]
