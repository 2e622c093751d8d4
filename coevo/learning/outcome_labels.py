"""A model's labels for the episodes that have no outcome. No reply is paid for twice."""

import shutil
from collections.abc import Callable, Sequence

from filelock import FileLock

from coevo.bank.bank import Bank
from coevo.bank.episodes import store
from coevo.errors import UnavailableError
from coevo.logs.episodes import Episode
from coevo.logs.redaction import redact
from coevo.models.budget import CapReachedError
from coevo.models.client import Client, require_models
from coevo.models.work_folder import work_folder
from coevo.roles.outcome_reader import read_outcome
from coevo.settings import Settings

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
    require_models(settings, ["outcome_reader"])
    folder = bank.private / "labels"
    with FileLock(folder / "lock"), work_folder(folder, settings) as work:  # the first waits its turn
        for start in range(0, len(episodes), _IN_ONE_COMMIT):
            view, labelled = bank.now(), {}
            try:
                for path in episodes[start : start + _IN_ONE_COMMIT]:
                    if (episode := view.document(path, Episode)) and episode.outcome_source is None:
                        part = work.part(f"{episode.id}-{episode.digest[:16]}")
                        labelled[part.path] = _labelled(episode, part.client())
            except CapReachedError as error:
                raise CapReachedError(error.sentence) from error
            finally:
                done = {journal: each for journal, each in labelled.items() if each.outcome_source}
                for _, stored in store(bank, list(done.values()), "Label the outcomes of logs"):
                    on_label(stored)
                for journal in done:
                    shutil.rmtree(journal)


def _labelled(episode: Episode, client: Client) -> Episode:
    """The last conversation on record is gone through again, for free. If that fails, there is a new one."""
    earlier = client.journal.exchanges()
    log = episode.as_text(min(SHOWN_CHARACTERS, client.window("outcome_reader") or SHOWN_CHARACTERS))
    conversation = max((exchange.place.conversation for exchange in earlier), default=1)
    reading = read_outcome(client, conversation, log)
    if reading is None and client.journal.exchanges() == earlier:
        reading = read_outcome(client, conversation + 1, log)
    if reading is None:
        return episode
    return episode.with_outcome(reading.outcome, "model", redact(reading.reason)[:_LONGEST_REASON])
