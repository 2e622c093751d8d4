import pytest

from coevo import Settings
from coevo.models.client import Client
from tests.models.provider_shapes import serving


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def client(model, tmp_path):
    """A new one on the same journal, as after a resume."""

    def opened(folder="run", on_reply=lambda: None, **changes):
        return Client(Settings(**{**model.settings, **changes}), tmp_path / folder, on_reply=on_reply)

    return opened
