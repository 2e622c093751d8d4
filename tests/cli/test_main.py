import pytest

from coevo.cli.main import main


@pytest.mark.parametrize("name", main.commands)
def test_each_listed_command_can_be_loaded(cli, name):
    ran = cli(name, "--help")
    assert (ran.exit_code, "--json" in ran.stdout or name in ("bank", "init", "logs")) == (0, True)


def test_a_misspelt_command_gets_a_suggestion(cli):
    ran = cli("evolv")
    assert (ran.exit_code, "'evolve'" in ran.stderr) == (2, True)
