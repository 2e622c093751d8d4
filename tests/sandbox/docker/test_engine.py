import subprocess
import sys
import time

import pytest

from coevo.sandbox.docker.engine import LABEL, connect, owner
from coevo.sandbox.docker.image import DockerImage
from coevo.sandbox.environment import Environment

# Two containers get as far as running. The others are held just before they would be started.
OWNER = """
import sys, threading
from docker import APIClient
from coevo.sandbox.environment import Environment
from coevo.sandbox.base import Spec
from coevo.sandbox.docker.image import DockerImage

image = DockerImage(Environment(), sys.argv[1], {})
arrived, allowed = threading.Barrier(17), threading.Semaphore(2)
start = APIClient.start

def stay():
    arrived.wait()
    threading.Event().wait()

def work():
    with image.open(Spec()):
        stay()

APIClient.start = lambda *arguments: start(*arguments) if allowed.acquire(False) else stay()
for _ in range(16):
    threading.Thread(target=work, daemon=True).start()
arrived.wait(120)
print("open", flush=True)
input()
"""


@pytest.fixture
def api(base_image):
    return connect().api


def owned_by(api, pid):
    return api.containers(all=True, filters={"label": f"{LABEL}={owner().rpartition(' ')[0]} {pid}"})


@pytest.mark.thorough
def test_a_killed_owners_containers_go_when_coevo_next_runs_and_a_live_ones_stay(api, base_image):
    command = [sys.executable, "-c", OWNER, base_image]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "open\n"
            DockerImage(Environment(), base_image, {})
            assert len(owned_by(api, process.pid)) == 16
        finally:
            process.kill()
    DockerImage(Environment(), base_image, {})
    deadline = time.monotonic() + 60
    while owned_by(api, process.pid) and time.monotonic() < deadline:  # the engine may be removing some
        time.sleep(0.05)
    assert owned_by(api, process.pid) == []
