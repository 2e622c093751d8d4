"""Conformance: what a command cannot reach, and what it cannot leave behind."""

import os
import socket
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from coevo.files import File
from coevo.sandbox.base import Spec
from coevo.sandbox.docker.engine import connect
from coevo.sandbox.snapshot import TransferError

OWNER = """
import sys
from pathlib import Path
from coevo.sandbox.environment import Environment
from coevo.sandbox.base import Spec
from coevo.sandbox.choose import prepare
from coevo.settings import Settings

settings, inputs, command = sys.argv[1:]
image = prepare(Settings.model_validate_json(settings), Environment(Path(inputs)), Path("scratch"), ())
with image.open(Spec()) as sandbox:
    sandbox.run(command)
"""


@pytest.fixture
def marker():
    return uuid.uuid4().hex


def sleeper(marker):
    """Starts a process that has left its session and its output, and waits until it runs."""
    detached = f"setsid bash -c 'touch /tmp/up; exec -a {marker} sleep 300' >/dev/null 2>&1 &"
    return f"{detached} until [ -e /tmp/up ]; do sleep 0.01; done"


def running(marker):
    return any((p.info["cmdline"] or [""])[0] == marker for p in psutil.process_iter(["cmdline"]))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (held := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return held


def containers_of(marker):
    """Those whose environment holds the marker."""
    found = connect().containers.list(all=True, ignore_removed=True, filters={"label": "dev.coevo.sandbox"})
    return [container for container in found if marker in str(container.attrs["Config"]["Env"])]


def reaches(sandbox, server):
    address, port = server.getsockname()
    return sandbox.run(f"exec 3<>/dev/tcp/{address}/{port}").ok


def test_there_is_no_network_but_a_loopback_of_its_own(shared_sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert not reaches(shared_sandbox, server)
    own = "import socket as s; a = s.create_server(('localhost', 0)); s.create_connection(a.getsockname())"
    assert shared_sandbox.run(f'python3 -c "{own}"').ok
    assert shared_sandbox.run("tail -n +2 /proc/net/route").output == ""


def test_a_server_on_the_host_is_reached_only_when_the_network_is_allowed(settings, start):
    sandbox, address = start(network=True), "127.0.0.1"
    if settings.sandbox == "docker":  # a container has its own loopback, and meets the host at the bridge
        (address,) = (
            found.address
            for found in psutil.net_if_addrs().get("docker0") or pytest.skip("Docker's bridge is elsewhere")
            if found.family == socket.AF_INET
        )
    with socket.create_server((address, 0)) as server:
        assert reaches(sandbox, server)
        assert not reaches(start(), server)


def test_the_hosts_variables_are_in_no_process(start, monkeypatch, marker):
    monkeypatch.setenv("SOME_API_KEY", marker)
    seen = start(env={"GIVEN": "a b"}).run("env; cat /proc/[0-9]*/{environ,cmdline}").output
    assert "GIVEN=a b" in seen
    assert marker not in seen


def test_the_hosts_files_and_processes_are_out_of_sight(shared_sandbox, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    for path in (secret, __file__, f"/proc/{os.getpid()}"):
        assert not shared_sandbox.run(f"test -e '{path}'").ok


def test_the_system_of_the_host_is_not_writable(shared_sandbox):
    assert shared_sandbox.run("find /proc/sys/kernel /proc/sys/vm -type f -writable").output == ""


def test_a_mount_can_be_read_and_not_changed(start, tmp_path):
    (tmp_path / "note").write_text("lent\n")
    sandbox = start(mounts={"/coevo/skills/one": tmp_path})
    assert sandbox.run("cat /coevo/skills/one/note").output == "lent\n"
    for change in ("echo x > note", "rm note", "touch new", "chmod 0 note"):
        assert "Read-only" in sandbox.run(f"cd /coevo/skills/one && {change}").output
    with pytest.raises(TransferError):
        sandbox.write("/coevo/skills/one", {"note": File(b"changed")})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"note": "lent\n"}


def test_nothing_is_left_running_after_a_command(sandbox, marker):
    assert sandbox.run(f"sleep 300 & {sleeper(marker)}").ok
    assert not running(marker)


def test_nothing_is_left_running_after_a_limit(start, marker):
    assert start(seconds=0.5).run(f"{sleeper(marker)}; sleep 300").exceeded == "time"
    assert not running(marker)


def test_closing_leaves_nothing_even_after_an_error(settings, image, tmp_path_factory, marker):
    def work():
        with image.open(Spec(env={"MARKER": marker})) as sandbox:
            assert sandbox.run(f"mkdir -p {marker}/in; chmod 0 {marker}/in {marker}; {sleeper(marker)}").ok
            assert left()
            raise KeyboardInterrupt

    def left():
        if settings.sandbox == "docker":
            return containers_of(marker)
        return list(tmp_path_factory.getbasetemp().glob(f"scratch*/*/root/app/{marker}"))

    with pytest.raises(KeyboardInterrupt):
        work()
    assert not running(marker)
    assert not left()


def test_nothing_is_left_running_when_the_owner_is_killed(settings, inputs, tmp_path, marker):
    command = [
        sys.executable,
        "-c",
        OWNER,
        settings.model_dump_json(),
        inputs,
        f"{sleeper(marker)}; sleep 300",
    ]
    with subprocess.Popen(command, cwd=tmp_path) as owner:
        try:
            assert eventually(lambda: running(marker) or owner.poll() is not None)
            assert owner.poll() is None
        finally:
            owner.kill()
    assert eventually(lambda: not running(marker))
