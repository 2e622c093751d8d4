import pytest

from coevo import Settings
from coevo.models.client import Client


@pytest.fixture
def client(model, tmp_path):
    """A new one on the same journal, as after a resume."""

    def opened(folder="run", on_reply=lambda: None, **changes):
        return Client(Settings(**{**model.settings, **changes}), tmp_path / folder, on_reply=on_reply)

    return opened
