import threading

import pytest

from coevo import Settings
from coevo.models.client import Client
from coevo.models.journal import Journal
from coevo.models.provider import Provider
from coevo.models.replay import Replay


@pytest.fixture
def client(model, tmp_path):
    """A new one on the same journal, as after a resume."""

    def opened(folder="run", on_reply=lambda: None, **changes):
        settings, halt = Settings(**{**model.settings, **changes}), threading.Event()
        (home := tmp_path / folder).mkdir(exist_ok=True)
        source = Replay(settings.replay) if settings.replay else Provider(settings, halt)
        return Client(source, Journal(home / "journal.jsonl", home), settings, halt, on_reply)

    return opened
