"""Harbor's reading of tasks and trajectories. `python -m tests.harbor_tasks PATH...` prints it as JSON."""

import json
import subprocess
import sys
import typing
from pathlib import Path

import typing_extensions
from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

_VERSION = "0.25.0"


def read_by_harbor(*paths):
    command = [sys.executable, "-m", __name__, *map(str, paths)]
    ran = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True)
    return json.loads(ran.stdout)


def _install():
    """Its models alone: Harbor as a whole needs Python 3.12, and a hundred other packages."""
    folder = user_cache_path("coevo") / f"harbor-{_VERSION}"
    with FileLock(f"{folder}.lock"):
        if not (folder / "harbor").is_dir():
            install = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
            wanted = ["--python-version=3.12", f"--target={folder}", f"harbor=={_VERSION}", "toml"]
            subprocess.run([*install, *wanted], check=True)
    return folder


def _read(path):
    from harbor.models.task.task import Task
    from harbor.models.trajectories import Trajectory

    if path.is_file():
        return Trajectory.model_validate_json(path.read_bytes()).model_dump(mode="json")
    return {"valid": Task.is_valid_dir(path), **Task(path).config.model_dump(mode="json")}


if __name__ == "__main__":
    sys.path.append(str(_install()))
    typing.override = typing_extensions.override
    print(json.dumps([_read(Path(path)) for path in sys.argv[1:]]))
