"""Finding Docker's engine, and saying what keeps a sandbox from starting. Stand-ins are the tests' own."""

import json
import socket
import socketserver
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from docker.context import ContextAPI

from coevo.errors import UnavailableError
from coevo.sandbox import bubblewrap
from coevo.sandbox.choose import choose
from coevo.sandbox.docker import engine
from coevo.sandbox.environment import Environment
from coevo.settings import Settings
from tests.tiny_task import STRONG_SUITE, block

DESKTOP, COLIMA = ".docker/run/docker.sock", ".colima/default/docker.sock"


class Engine(BaseHTTPRequestHandler):
    """On an Arm machine with no registry in reach. Its name is its socket's path."""

    def do_GET(self):
        facts = {"ApiVersion": "1.41", "Id": "1", "Os": "linux", "Architecture": "arm64", "message": "no"}
        body = json.dumps({**facts, "Name": self.server.server_address, "OperatingSystem": "a VM"}).encode()
        self.send_response(500 if "/distribution/" in self.path else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def home(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # short, as a socket's path must be
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setattr(engine, "_SYSTEM_SOCKET", f"{folder}/system.sock")
        monkeypatch.setattr(engine, "_PODMANS_SYSTEM_SOCKET", f"{folder}/podman.sock")
        monkeypatch.setenv("XDG_RUNTIME_DIR", f"{folder}/run")
        for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"):
            monkeypatch.delenv(name, raising=False)
        Path(folder, ".docker/run").mkdir(parents=True)
        Path(folder, ".docker/config.json").write_text("{}")
        yield Path(folder)


@pytest.fixture
def start_engines(home):
    with ExitStack() as stack:

        def start(*names):
            for name in names:
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                server = stack.enter_context(socketserver.ThreadingUnixStreamServer(str(home / name), Engine))
                threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
                stack.callback(server.shutdown)

        yield start


@pytest.mark.parametrize(
    "live",
    [
        [DESKTOP],
        [COLIMA],
        [DESKTOP, COLIMA],
        ["system.sock", DESKTOP],
        ["run/docker.sock", "run/podman/podman.sock"],
        ["run/podman/podman.sock", "podman.sock"],
        ["podman.sock"],
    ],
)
def test_an_engine_is_found_at_its_usual_socket(home, start_engines, live):
    start_engines(*live)
    assert engine.describe() == f"{home / live[0]}: a VM on arm64"


def test_a_socket_that_a_stopped_engine_left_is_passed_over(home, start_engines):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(home / DESKTOP))
    with pytest.raises(UnavailableError, match="docker info"):
        engine.describe()
    start_engines(COLIMA)
    assert COLIMA in engine.describe()


def test_a_variable_beats_the_current_context_which_beats_the_usual_sockets(home, start_engines, monkeypatch):
    start_engines(DESKTOP, "current.sock", "named.sock", "host.sock")
    for name in ("current", "named"):
        ContextAPI.create_context(name, host=f"unix://{home}/{name}.sock")
    ContextAPI.set_current_context("current")
    assert "current.sock" in engine.describe()
    monkeypatch.setenv("DOCKER_CONTEXT", "named")
    assert "named.sock" in engine.describe()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/host.sock")
    assert "host.sock" in engine.describe()


def test_a_context_that_is_gone_is_not_replaced_by_another_engine(start_engines, monkeypatch):
    start_engines(DESKTOP)
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(UnavailableError, match="docker context ls"):
        engine.describe()


def test_a_platform_asks_for_docker_and_for_a_base_image_that_fits_it(start_engines):
    start_engines(DESKTOP)
    assert choose(Settings(platform="linux/arm64/v8"), Environment()) == "docker"
    with pytest.raises(UnavailableError, match=r"cannot pull python:3\.12-slim for linux/amd64"):
        choose(Settings(platform="linux/amd64"), Environment())


@pytest.fixture
def _bubblewrap_is_sought_anew():
    bubblewrap._command.cache_clear()
    yield
    bubblewrap._command.cache_clear()


@pytest.mark.usefixtures("_bubblewrap_is_sought_anew")
def test_macos_gets_docker_and_no_advice_meant_for_linux(start_engines, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    with pytest.raises(UnavailableError, match="only on Linux"):
        choose(Settings(), Environment())
    start_engines(COLIMA)
    assert choose(Settings(), Environment()) == "docker"


@pytest.mark.usefixtures("_bubblewrap_is_sought_anew")
@pytest.mark.parametrize(
    ("switch", "complaint", "is_apparmor"),
    [
        ("1", "setting up uid map: Permission denied", True),
        ("1", "loopback: Failed RTM_NEWADDR: Operation not permitted", True),
        ("1", "Creating new namespace failed: Operation not permitted", False),
        ("0", "setting up uid map: Permission denied", False),
    ],
)
def test_apparmor_is_named_with_its_cure_only_when_it_is_the_cause(
    tmp_path, monkeypatch, switch, complaint, is_apparmor
):
    (program := tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1\n")
    program.chmod(0o755)
    (tmp_path / "switch").write_text(f"{switch}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    with pytest.raises(UnavailableError, match=complaint) as raised:
        bubblewrap.probe()
    assert (f'"{program}" flags=(unconfined) {{ userns, }}' in str(raised.value)) == is_apparmor


RUNS_THE_SKILL = '''
def test_two_amounts(run_skill):
    """Basis: instruction: Add up the amounts in numbers.txt"""
    assert (run_skill({"numbers.txt": "1 2"}) / "total.txt").read_text() == "3\\n"
'''


@pytest.mark.thorough
def test_a_run_in_docker_needs_none_of_linuxs_own_calls_even_to_test_a_property(
    evolve, model, base_image, monkeypatch
):
    for name in ("os.memfd_create", "os.sched_getaffinity", "os.pidfd_open"):
        monkeypatch.delattr(name)
    model.script(tester=[block("test_other.py", RUNS_THE_SKILL) + STRONG_SUITE])
    result = evolve(sandbox="docker", base_image=base_image)
    assert (result.outcome, result.tests_passed) == ("verified", 2)
