import pytest

from coevo.task.load import load_task
from tests.tiny_task import make_task

FILES = {
    "task.toml": """
    environment.env = { KEY = "${HOST_KEY}", ZONE = "${HOST_ZONE:-north}", TEXT = "a ${HOST_KEY}" }
    verifier.env = { JUDGE = "${HOST_JUDGE}" }
    """,
    "environment/Dockerfile": "FROM base",
    "environment/docker-compose.yaml": """
    services:
      main:
        environment: [HOST_KEY, "URL=db://${HOST_ZONE:-here}/$$x", "WHERE=${TEST_DIR}"]
    """,
}
ALWAYS = {"TEXT": "a ${HOST_KEY}", "WHERE": "/tests"}


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_KEY", "key-0123456789")
    monkeypatch.setenv("HOST_ZONE", "south")
    return make_task(tmp_path, FILES)


def test_a_task_gets_nothing_from_the_host_unasked(task):
    variables = load_task(task).variables
    assert variables.everywhere == ALWAYS | {"ZONE": "north", "URL": "db://here/$x"}
    assert (variables.verifier, variables.withheld) == ({}, ("HOST_JUDGE", "HOST_KEY", "HOST_ZONE"))


def test_an_allowed_name_gets_the_hosts_value_if_there_is_one(task):
    variables = load_task(task, ["HOST_KEY", "HOST_ZONE", "HOST_JUDGE"]).variables
    keys = {"KEY": "key-0123456789", "HOST_KEY": "key-0123456789"}
    assert variables.everywhere == ALWAYS | keys | {"ZONE": "south", "URL": "db://south/$x"}
    assert variables.withheld == ("HOST_JUDGE",)


def test_a_value_is_in_nothing_that_is_shown_or_hashed(task):
    allowed, plain = load_task(task, ["HOST_KEY"]), load_task(task)
    assert "key-0123456789" not in repr(allowed)
    assert (allowed.digest(), allowed.environment) == (plain.digest(), plain.environment)
