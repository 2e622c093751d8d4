"""Importing logs into a bank. All are stored before any is shown to a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pydantic import BaseModel

from coevo.bank.bank import Bank
from coevo.bank.episodes import Status, count_uses_once, store
from coevo.errors import UnavailableError
from coevo.learning.outcome_labels import label
from coevo.logs.discovery import Unread
from coevo.logs.episodes import Episode, Outcome, OutcomeSource, PassedOver
from coevo.models.budget import CapReachedError
from coevo.settings import Settings

_IN_ONE_COMMIT = 200


class Imported(BaseModel):
    """An episode without its steps, and what the import did to it."""

    id: str
    status: Status
    agent: str
    user: str
    skills: tuple[str, ...]
    outcome: Outcome
    outcome_source: OutcomeSource | None
    passed_over: PassedOver


@dataclass
class Report:
    sessions: dict[str, Imported] = field(default_factory=dict)
    """By path in the bank."""
    unread: list[str] = field(default_factory=list)
    """Why, for each log that could not be read."""
    stopped: CapReachedError | UnavailableError | None = None
    """What ended the labelling."""
    repeats: set[tuple[str, str]] = field(default_factory=set)
    """Uses that another episode of the same conversation stands for, by skill and episode."""

    @property
    def unlabelled(self) -> list[str]:
        return [path for path, session in self.sessions.items() if session.outcome_source is None]

    def note(self, status: Status, episode: Episode) -> None:
        if (earlier := self.sessions.get(episode.path)) and earlier.status != "unchanged":
            status = earlier.status
        self.sessions[episode.path] = Imported(**dict(episode), status=status)


def import_logs(
    logs: Iterator[Episode | Unread],
    bank: Bank,
    settings: Settings,
    *,
    user: str,
    outcome: Outcome | None,
    on_progress: Callable[[str], None],
) -> Report:
    report = Report()
    while some := list(islice(logs, _IN_ONE_COMMIT)):
        report.unread += (each for each in some if isinstance(each, Unread))
        episodes = [each.model_copy(update={"user": user}) for each in some if isinstance(each, Episode)]
        episodes = [each.with_outcome(outcome, "user") if outcome else each for each in episodes]
        for status, episode in store(bank, episodes, "Import logs"):
            report.note(status, episode)
        on_progress(f"sessions read: {len(report.sessions)}")
    if report.unlabelled and (model := settings.model_for("referee")):
        on_progress(f"sessions for {model} to label: {len(report.unlabelled)}")
        try:
            label(bank, report.unlabelled, settings, lambda episode: report.note("updated", episode))
        except (CapReachedError, UnavailableError) as error:
            report.stopped = error
    report.repeats = count_uses_once(bank)
    return report
