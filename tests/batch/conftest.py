import pytest
from click.testing import CliRunner

from coevo.cli.main import main


@pytest.fixture
def batch(configured):
    """Run `coevo batch suite` into the folder `out`."""

    def run(*flags):
        arguments = ["batch", "suite", "--run-dir", "out", *map(str, flags)]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run
