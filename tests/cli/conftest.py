import pytest
from click.testing import CliRunner

from coevo.cli.main import main


@pytest.fixture
def cli(configured):
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
