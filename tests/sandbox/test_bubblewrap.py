import os
import subprocess
import sys
from pathlib import Path

import pytest

from coevo.errors import InputError, UnavailableError
from coevo.sandbox.base import Spec
from coevo.sandbox.bubblewrap import BubblewrapImage
from coevo.sandbox.environment import Environment

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")


@pytest.fixture
def image(tmp_path):
    return BubblewrapImage(Environment(), tmp_path)


def test_the_hosts_python_comes_without_its_packages_and_read_only(image):
    with image.open(Spec()) as sandbox:
        assert sandbox.run("python -c 'import ssl, sqlite3, zlib'").ok
        assert (
            sandbox.run("python -c 'import importlib.metadata as m; print(*m.distributions())'").output
            == "\n"
        )
        assert sandbox.run("find /usr /etc /coevo -maxdepth 2 ! -type l -writable").output == ""


def test_a_private_folder_is_hidden_even_inside_what_the_host_lends(tmp_path):
    private = next(
        path for path in Path("/usr/share").glob("*/") if not path.is_symlink() and any(path.iterdir())
    )
    with BubblewrapImage(Environment(), tmp_path, [private]).open(Spec()) as sandbox:
        assert sandbox.run(f"ls -A {private}").output == ""


def test_a_failure_to_start_is_not_the_failure_of_a_command(image, tmp_path):
    spec = Spec(mounts={"/coevo/lent": tmp_path / "missing"})
    with pytest.raises(UnavailableError, match="missing"), image.open(spec) as sandbox:
        sandbox.run("true")


MOUNTS_COME_AND_GO = """
mount --make-rshared /
(while :; do for n in 1 2 3 4; do mount -t tmpfs none $n; done; umount 1 2 3 4; echo >> rounds; done) &
until [ -s rounds ]; do sleep 0.01; done
"$@"
"""
STARTS = """
from pathlib import Path
from coevo.sandbox import base, bubblewrap, environment
image = bubblewrap.BubblewrapImage(environment.Environment(), Path("scratch"))
for _ in range(5):
    for _ in range(10):
        bubblewrap.probe()
    with image.open(base.Spec()) as sandbox:
        assert sandbox.run("true").ok
"""


@pytest.mark.thorough
def test_it_starts_while_the_host_mounts_and_unmounts_as_docker_does(tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if subprocess.run([*own_mounts, "true"], check=False).returncode:
        pytest.skip("Only bubblewrap may make namespaces here.")
    for name in "1234":
        (tmp_path / name).mkdir()
    command = [*own_mounts, "sh", "-ec", MOUNTS_COME_AND_GO, "sh", sys.executable, "-c", STARTS]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert len((tmp_path / "rounds").read_text()) > 1


def test_a_command_cannot_pass_itself_off_as_a_failure_to_start(image):
    with image.open(Spec()) as sandbox:
        assert sandbox.run("echo 'bwrap: no'; exit 1").exit_code == 1
    with image.open(Spec()) as sandbox:
        assert sandbox.run("ls /proc/1/fd").output.split() == ["0", "1", "2"]
        assert not sandbox.run("rm /lib /lib64; /bin/true").ok
        assert not sandbox.run("true").ok


def test_an_input_that_cannot_be_copied_is_named(tmp_path):
    (inputs := tmp_path / "inputs").mkdir()
    os.mkfifo(inputs / "pipe")
    image = BubblewrapImage(Environment(inputs), tmp_path)
    with pytest.raises(InputError, match="pipe: this input"), image.open(Spec()):
        pass


def test_very_deep_folders_are_cleared_away(image, tmp_path):
    before = set(tmp_path.iterdir())
    with image.open(Spec()) as sandbox:
        assert sandbox.run(f"mkdir -p {'d/' * 1200}").ok
    assert set(tmp_path.iterdir()) == before


def test_a_snapshots_digest_follows_content_and_not_time(image, tmp_path):
    def digest(command):
        with image.open(Spec()) as sandbox:
            sandbox.run(command)
            return sandbox.snapshot(tmp_path / "result.tar").digest()

    same = {digest(f"echo a > out; touch -d {year}-01-01 out") for year in (2001, 2002)}
    others = {digest(command) for command in ("echo b > out", "echo a > out; chmod +x out", "ln -s a out")}
    assert (len(same), len(same | others)) == (1, 4)
