"""Importing logs into a bank. Once all are stored, a model labels those that have no outcome."""

import secrets
import shutil
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from filelock import FileLock
from platformdirs import user_state_path
from pydantic import BaseModel

from coevo.bank.bank import Bank
from coevo.bank.episodes import Status, count_uses_once, store
from coevo.errors import InputError, UnavailableError
from coevo.logs.discovery import Logs, Unread
from coevo.logs.episodes import Episode, Outcome, OutcomeSource, PassedOver
from coevo.logs.redaction import redact
from coevo.models.budget import CapReachedError
from coevo.models.client import Client, require_models
from coevo.models.work_folder import work_folder
from coevo.roles.labeller import read_outcome
from coevo.settings import Settings
from coevo.store import read_text, write_atomically

_LOGS_IN_A_COMMIT = 200
_LABELS_IN_A_COMMIT = 20
_SHOWN_CHARACTERS = 60_000
_LONGEST_REASON = 500
_LONGEST_NAME = 64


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
    logs: Logs, bank: Bank, settings: Settings, user: str, outcome: Outcome | None, say: Callable[[str], None]
) -> Report:
    report = Report()
    while some := list(islice(logs, _LOGS_IN_A_COMMIT)):
        report.unread += (each for each in some if isinstance(each, Unread))
        episodes = [each.model_copy(update={"user": user}) for each in some if isinstance(each, Episode)]
        episodes = [each.with_outcome(outcome, "user") if outcome else each for each in episodes]
        for status, episode in store(bank, episodes, "Import logs"):
            report.note(status, episode)
        say(f"sessions read: {len(report.sessions)}")
    if report.unlabelled and (model := settings.model_for("referee")):
        say(f"sessions for {model} to label: {len(report.unlabelled)}")
        try:
            _label_all(report, bank, settings)
        except CapReachedError as error:
            report.stopped = CapReachedError(error.sentence)
        except UnavailableError as error:
            report.stopped = error
    report.repeats = count_uses_once(bank)
    return report


def _label_all(report: Report, bank: Bank, settings: Settings) -> None:
    """If a cap or an outage ends it, the labels so far are stored. No reply is paid for twice."""
    if settings.replay:
        raise UnavailableError("`replay` is set, so no model is called, and no recording holds these labels.")
    require_models(settings, ["outcome_reader"])
    folder, paths = bank.private / "labels", report.unlabelled
    with FileLock(folder / "lock"), work_folder(folder, settings) as work:  # the first waits its turn
        for start in range(0, len(paths), _LABELS_IN_A_COMMIT):
            view, labelled = bank.now(), {}
            try:
                for path in paths[start : start + _LABELS_IN_A_COMMIT]:
                    if (episode := view.document(path, Episode)) and episode.outcome_source is None:
                        part = work.part(f"{episode.id}-{episode.digest[:16]}")
                        labelled[part.path] = _labelled(episode, part.client())
            finally:
                done = {journal: each for journal, each in labelled.items() if each.outcome_source}
                for _, stored in store(bank, list(done.values()), "Label the outcomes of logs"):
                    report.note("updated", stored)
                for journal in done:
                    shutil.rmtree(journal)


def _labelled(episode: Episode, client: Client) -> Episode:
    """The last conversation on record is gone through again, for free. If that fails, there is a new one."""
    earlier = client.journal.exchanges()
    log = episode.as_text(min(_SHOWN_CHARACTERS, client.window("outcome_reader") or _SHOWN_CHARACTERS))
    conversation = max((exchange.place.conversation for exchange in earlier), default=1)
    reading = read_outcome(client, conversation, log)
    if reading is None and client.journal.exchanges() == earlier:
        reading = read_outcome(client, conversation + 1, log)
    if reading is None:
        return episode
    return episode.with_outcome(reading.outcome, "model", redact(reading.reason)[:_LONGEST_REASON])


def user_name(typed: str | None) -> str:
    """Whose logs they are. A name serves only to keep one user from outweighing the rest."""
    name = _pseudonym() if typed is None else unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or redact(name) != name:
        raise InputError(f"--user must be 1 to {_LONGEST_NAME} characters, with no key or path in it.")
    return name


def _pseudonym() -> str:
    """Drawn at random, since a hash of a login name is undone by trying names."""
    file = user_state_path("coevo") / "pseudonym"
    try:
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                write_atomically(file, f"user-{secrets.token_hex(4)}\n")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}, so no pseudonym is kept. Pass --user NAME.") from error
    return read_text(file).strip()
