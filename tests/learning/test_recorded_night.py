"""A night's learning, replayed from model-written replies. The sandboxes, the cases and git are live."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from coevo.cli.main import main
from tests.bank.skills import add, as_json, body_of, git
from tests.learning import team

RECORDING = Path(__file__).parents[1] / "data/recorded-night"


def coevo(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def a_day():
    git(".", "init", "--bare", "remote")
    add(team.USERS[0], "traffic-report", team.SKILL, description=team.DESCRIPTION)
    for week, user in enumerate(team.USERS, start=11):
        flags = ("--bank", user, "--user", user, "--outcome")
        coevo("bank", "sync", "remote", "--bank", user)
        coevo("logs", "import", team.traffic_failure("logs", week), *flags, "failure")
        if user == team.USERS[1]:
            coevo("logs", "import", team.traffic_success("logs", 14), *flags, "success")
        coevo("bank", "sync", "--bank", user)
    coevo("bank", "sync", "remote", "--bank", "nightly")


@pytest.mark.thorough
def test_a_wrong_port_and_output_path_are_mended_for_all_three_users(needs_bubblewrap):
    a_day()
    flags = ("--replay", RECORDING, "--sandbox", "bubblewrap", "--json")
    (decision,) = as_json(coevo("learn", "--bank", "nightly", *flags))
    assert (decision["action"], decision["status"]) == ("refine", "published")
    for bank in ("nightly", *team.USERS):
        coevo("bank", "sync", "--bank", bank)
        assert "--port 9090" in body_of(bank, "traffic-report")
        assert "reports/traffic-week-" in body_of(bank, "traffic-report")
