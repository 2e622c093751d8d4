"""A real disk that a test can fill. Mounting it takes root, or a user namespace: `unshare -Urm pytest`."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from coevo.errors import UnavailableError
from tests.docker_base import required


@dataclass(frozen=True)
class Disk:
    path: Path

    def set(self, options):
        subprocess.run(["mount", "-o", f"remount,{options}", self.path], check=True)

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))

    def empty(self):
        (self.path / "filler").unlink()


@pytest.fixture
def disk(tmp_path):
    def mount():
        command = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", path]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            raise UnavailableError("No tmpfs can be mounted. Run the tests as root, or in `unshare -Urm`.")

    (path := tmp_path / "disk").mkdir()
    required("tmpfs", mount)
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)
