import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import psutil
import pytest

from coevo.errors import UnavailableError
from coevo.harness.agents.files import FilesAgent
from coevo.harness.graders.oracle import OracleGrader
from coevo.sandbox.docker import engine
from coevo.sandbox.snapshot import Snapshot
from tests.services import ADD, COMPOSE, READ, Shell, harness_for, task_with_rows

pytestmark = pytest.mark.thorough

each_kind = pytest.mark.parametrize("kept_in", ["memory", "volume"])
COMPOSE_FILE = "environment/docker-compose.yaml"
HOLDS_A_SANDBOX = """
import json, sys
from pathlib import Path
from coevo.sandbox.docker import engine
from tests.services import READ, harness_for
with harness_for(Path(sys.argv[1]), json.loads(sys.argv[2])).sandboxes.open() as sandbox:
    assert sandbox.run(READ).ok
    print(engine.owner(), flush=True)
    input()
"""


def owned_by(owner):
    api, only = engine.connect().api, {"label": f"{engine.LABEL}={owner}"}
    found = (
        api.containers(all=True, filters=only),
        api.networks(filters=only),
        api.volumes(filters=only)["Volumes"],
    )
    return [len(some or ()) for some in found]


def rows_in(sandbox):
    return list(json.loads(sandbox.run(READ).output).values())


def test_two_trials_at_once_do_not_see_each_others_rows(tmp_path, with_services):
    harness, both = harness_for(task_with_rows(tmp_path / "task", "volume"), with_services), Barrier(2)

    def trial(row):
        with harness.sandboxes.open() as sandbox:
            assert sandbox.run(ADD + row).ok
            both.wait(120)
            seen = rows_in(sandbox)
            both.wait(120)
            return seen

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(trial, ["ash", "elm"])) == [["ash"], ["elm"]]
    assert owned_by(engine.owner()) == [0, 0, 0]


@each_kind
def test_each_grader_gets_the_services_as_the_trial_left_them(kept_in, tmp_path, with_services):
    task = task_with_rows(tmp_path / "task", kept_in)
    harness = harness_for(task, with_services)
    result = harness.roll_out(Shell(f"{ADD}ash > id"), None, tmp_path / "result.tar").snapshot
    assert harness.sandboxes.redoes_work == (kept_in == "memory")
    assert [change.path for change in harness.changes_of(result)] == ["/app/id"]
    with harness.sandboxes.open(for_tests=True) as testers:
        assert rows_in(testers) == []
        harness.show(testers, result)
        assert rows_in(testers) == ["ash"]
        assert testers.run(f"{ADD}by-the-tester").ok
    resumed = OracleGrader(harness_for(task, with_services))
    assert resumed.verdict(Snapshot(tmp_path / "result.tar")).passed
    spoiled = harness.roll_out(FilesAgent({"/app/id": b"other"}, result), None, tmp_path / "spoiled.tar")
    with harness.grading(spoiled.snapshot) as sandbox:
        assert (rows_in(sandbox), sandbox.read_file("/app/id")) == (["ash"], b"other")


@each_kind
def test_results_with_the_same_files_differ_if_their_services_do(kept_in, tmp_path, with_services):
    harness = harness_for(task_with_rows(tmp_path / "task", kept_in), with_services)
    results = (
        harness.roll_out(Shell(f"{ADD}{row}; touch id"), None, tmp_path / f"{row}.tar") for row in "ab"
    )
    assert len({result.snapshot.digest() for result in results}) == 2


def test_nothing_is_left_after_a_kill(tmp_path, with_services):
    task = task_with_rows(tmp_path / "task", "volume")
    command = [sys.executable, "-c", HOLDS_A_SANDBOX, task, json.dumps(with_services)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], text=True, **pipes) as process:
        owner = process.stdout.readline().strip()
        assert owned_by(owner) == [2, 1, 1]
        process.kill()
    deadline = time.monotonic() + 60
    while owned_by(owner) != [0, 0, 0] and time.monotonic() < deadline:
        time.sleep(0.2)
    assert owned_by(owner) == [0, 0, 0]


def test_the_host_has_no_address_on_their_network_and_no_route_leads_out(tmp_path, with_services):
    with harness_for(task_with_rows(tmp_path / "task"), with_services).sandboxes.open() as sandbox:
        (network,) = (engine.connect().api.inspect_network(name) for name in sandbox.services.joined)
        assert network["Internal"]
        subnet = network["IPAM"]["Config"][0]["Subnet"].rpartition(".")[0] + "."
        own = (each.address for card in psutil.net_if_addrs().values() for each in card)
        assert not [address for address in own if address.startswith(subnet)]


def test_services_keep_their_order_networks_builds_and_variables(tmp_path, with_services, monkeypatch):
    monkeypatch.setenv("GIVEN", "a $value from the host")
    monkeypatch.setenv("KEPT", "never passed")
    compose = (
        COMPOSE.format(volume=", data:/data")
        + """\
    networks: {front: {aliases: [other-name]}}
    depends_on: {fill: {condition: service_completed_successfully}}
  fill:
    build: {context: ., dockerfile: Dockerfile.fill, args: [BUILT=oak]}
    env_file: fill.env
    environment: [GIVEN, "KEPT=${KEPT:-default}"]
    volumes: [data:/data]
    networks: [back]
  apart:
    image: python:3.12-slim
    command: sleep infinity
    networks: [back]
  main:
    networks: [front]
networks: {front: , back: }
volumes: {data: }
"""
    )
    fill = "FROM python:3.12-slim\nARG BUILT\nENV BUILT=$BUILT\nVOLUME /more\n"
    fill += "CMD sleep 1; echo 1 $BUILT/$LISTED/$KEPT/$(echo \"$GIVEN\" | tr ' ' _) > /data/rows\n"
    files = {
        COMPOSE_FILE: compose,
        "environment/Dockerfile.fill": fill,
        "environment/fill.env": "LISTED=yew\r\n",
    }
    harness = harness_for(
        task_with_rows(tmp_path / "task", files=files), {**with_services, "allow_env": ["GIVEN"]}
    )
    with harness.sandboxes.open() as sandbox:
        assert rows_in(sandbox) == ["oak/yew/default/a_$value_from_the_host"]
        assert [sandbox.run(f"getent hosts {name}").ok for name in ("other-name", "apart")] == [True, False]


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (
            ("python3 /server.py", "bash -c 'echo no such table; exit 3'"),
            "(?s)ended with status 3.*no such table",
        ),
        (('/80"]', '/81"]\n      retries: 1\n      interval: 1s'), "the health check of the service rows"),
    ],
)
def test_a_service_that_does_not_start_is_no_verdict(changed, cause, tmp_path, with_services):
    task = task_with_rows(
        tmp_path / "task", files={COMPOSE_FILE: COMPOSE.format(volume="").replace(*changed)}
    )
    with pytest.raises(UnavailableError, match=cause):
        harness_for(task, with_services).roll_out(Shell("true"), None, tmp_path / "result.tar")
    assert owned_by(engine.owner()) == [0, 0, 0]
