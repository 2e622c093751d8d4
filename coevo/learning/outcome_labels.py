"""A model's labels for the episodes that have no outcome. No reply is paid for twice."""

import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from filelock import FileLock

from coevo.bank.bank import Bank
from coevo.bank.episodes import store
from coevo.bank.workplace import capped, within_caps
from coevo.errors import UnavailableError
from coevo.logs.episodes import Episode
from coevo.logs.redaction import redact
from coevo.models.budget import Budget
from coevo.models.client import CapReachedError, Client
from coevo.models.journal import JOURNAL_FILE, Journal
from coevo.models.provider import Provider
from coevo.roles.outcome_reader import read_outcome
from coevo.settings import Role, Settings

SHOWN_CHARACTERS = 60_000
_LONGEST_REASON = 500
_IN_ONE_COMMIT = 20


def label(
    bank: Bank, episodes: Sequence[str], settings: Settings, on_label: Callable[[Episode], None]
) -> None:
    """`episodes` are paths in the bank. `on_label` is given each once it is stored with its label.

    Raises `CapReachedError` or `UnavailableError` once the labels so far are stored.
    """
    if settings.replay:
        raise UnavailableError("`replay` is set, so no model is called, and no recording holds these labels.")
    folder = bank.private / "labels"
    budget = Budget(folder / "budget.json")
    # Only the referee is asked, so no other role's model need be set or reachable.
    alone = settings.updated({f"{role}_model": settings.model_for("referee") for role in get_args(Role)})
    model = Provider(alone, threading.Event(), budget)
    with FileLock(folder / "lock"), within_caps(budget, settings):
        for start in range(0, len(episodes), _IN_ONE_COMMIT):
            view, labelled = bank.now(), {}
            try:
                for path in episodes[start : start + _IN_ONE_COMMIT]:
                    if (episode := view.document(path, Episode)) and episode.outcome_source is None:
                        journal = folder / f"{episode.id}-{episode.digest[:16]}"
                        labelled[journal] = _labelled(episode, journal, model, settings)
            except CapReachedError as error:
                raise CapReachedError(capped(settings)) from error
            finally:
                done = {journal: each for journal, each in labelled.items() if each.outcome_source}
                for _, stored in store(bank, list(done.values()), "Label the outcomes of logs"):
                    on_label(stored)
                for journal in done:
                    shutil.rmtree(journal)


def _labelled(episode: Episode, folder: Path, model: Provider, settings: Settings) -> Episode:
    """The last conversation on record is gone through again, for free. If that fails, there is a new one."""
    folder.mkdir(exist_ok=True)
    journal = Journal(folder / JOURNAL_FILE, folder)
    client = Client(model, journal, settings)
    earlier = journal.replies()
    log = episode.as_text(min(SHOWN_CHARACTERS, model.abilities("referee").window or SHOWN_CHARACTERS))
    conversation = max((place.conversation for place, _ in earlier), default=1)
    reading = read_outcome(client, conversation, log)
    if reading is None and journal.replies() == earlier:
        reading = read_outcome(client, conversation + 1, log)
    if reading is None:
        return episode
    return episode.with_outcome(reading.outcome, "model", redact(reading.reason)[:_LONGEST_REASON])
