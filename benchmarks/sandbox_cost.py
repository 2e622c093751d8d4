"""What a trial plus a check costs, beside the least that does the same job with no coevo.

python -m benchmarks.sandbox_cost bubblewrap|docker [--base-image IMAGE] [--repeats 21]

The skill adds up four numbers and the suite has one test, so that nearly all of the time is overhead.
Both sides run the same two commands on the same Python and pytest, and take turns. Under bubblewrap the
clock is CPU time, which other work on the machine disturbs least. Docker's work is done in its engine, so
there it is the wall clock.

- Bare bubblewrap: copy the inputs, start `bwrap` for the skill, start it again on the same folder for
  the suite, read the report, delete the folder. It takes no snapshot and sets no limits.
- Least Docker: two containers whose main process is the command, so there is no `exec`. The first is
  created, started, waited for, diffed, read from and removed. The second is created, written to,
  started, waited for, read from and removed. That is twelve calls.
"""

import argparse
import io
import json
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import docker

from benchmarks.clock import cpu_time
from coevo.files import File
from coevo.harness.agents.command import CommandAgent
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.sandbox.host_folder import HOST_PYTHON
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import Settings
from coevo.skill.candidate import Candidate, Card, Command, Installed
from coevo.store import write_tree
from coevo.task.load import load_task
from coevo_verifiers.suite import RUNNER

TASK = {"instruction.md": File(b"Add up numbers.txt."), "environment/numbers.txt": File(b"10 5 25 -10")}
SCRIPT = b'import sys\nprint(sum(map(int, open(sys.argv[1]).read().split())), file=open("total.txt", "w"))'
SKILL = {"scripts/add.py": File(SCRIPT)}
SUITE = {"test_total.py": File(b'def test_total():\n    assert open("total.txt").read() == "30\\n"\n')}
COMMAND = Command.parse("scripts/add.py numbers.txt", SKILL)
CANDIDATE = Candidate(Card(name="add", description="Adds.", body="", command=COMMAND), SKILL)
PLACE = Installed(CANDIDATE, Path()).path
TRIAL = ["python3", f"{PLACE}/{COMMAND.script}", *COMMAND.arguments]
REPORT = "logs/verifier/report.json"


def with_coevo(harness: Harness, folder: Path) -> bool:
    rollout = harness.roll_out(CommandAgent(), Installed(CANDIDATE, folder / "skill"), folder / "result.tar")
    return rollout.error is None and SuiteGrader(harness, SUITE).grade(rollout).passed


def lent(sandboxes: Sandboxes, folder: Path) -> dict[str, Path]:
    pytest = sandboxes.pytest
    return {PLACE: folder / "skill", pytest.runner: RUNNER, pytest.tools: sandboxes.test_tools}


def with_bubblewrap(sandboxes: Sandboxes, folder: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=folder) as root:
        shutil.copytree(folder / "task/environment", Path(root, "app"))
        Path(root, "tmp").mkdir()
        bwrap = ["bwrap", "--unshare-all", "--clearenv", "--bind", root, "/", "--chdir", "/app"]
        bwrap += ["--as-pid-1"]  # or the command's CPU time would not be counted
        bwrap += ["--proc", "/proc", "--dev", "/dev", "--setenv", "PATH", f"{folder}/venv/bin:/usr/bin"]
        for path in ("/usr", "/bin", "/lib", "/lib64", sys.base_prefix, f"{folder}/venv"):
            bwrap += ["--ro-bind-try", path, path]
        for place, source in lent(sandboxes, folder).items():
            bwrap += ["--ro-bind", str(source), place]
        subprocess.run([*bwrap, *TRIAL], check=True, capture_output=True)
        write_tree(Path(root, "suite"), SUITE)
        subprocess.run([*bwrap, *sandboxes.pytest.command("/suite").split()], check=True, capture_output=True)
        return passed(Path(root, REPORT).read_bytes())


def with_docker(api: docker.APIClient, image: str, sandboxes: Sandboxes, folder: Path) -> bool:
    binds = [f"{source}:{place}:ro" for place, source in lent(sandboxes, folder).items()]
    host = api.create_host_config(binds=binds, network_mode="none", log_config={"type": "none"})

    def download(container: str, path: str) -> bytes:
        with tarfile.open(fileobj=io.BytesIO(b"".join(api.get_archive(container, path)[0]))) as tar:
            return tar.extractfile(tar.next()).read()

    trial = api.create_container(image, TRIAL, host_config=host)["Id"]
    api.start(trial)
    api.wait(trial)
    (made,) = (change["Path"] for change in api.diff(trial) if change["Path"].startswith("/app/"))
    files = {made[1:]: download(trial, made), **{f"suite/{name}": file.data for name, file in SUITE.items()}}
    api.remove_container(trial)

    check = api.create_container(image, sandboxes.pytest.command("/suite"), host_config=host)["Id"]
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    api.put_archive(check, "/", archive.getvalue())
    api.start(check)
    api.wait(check)
    report = download(check, f"/{REPORT}")
    api.remove_container(check)
    return passed(report)


def passed(report: bytes) -> bool:
    return [result["status"] for result in json.loads(report)] == ["passed"]


def baseline(settings: Settings, sandboxes: Sandboxes, folder: Path) -> Callable[[], bool]:
    if settings.sandbox == "bubblewrap":
        subprocess.run([HOST_PYTHON, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        return partial(with_bubblewrap, sandboxes, folder)
    client = docker.from_env()
    (folder / "task/Dockerfile").write_text(f"FROM {settings.base_image}\nWORKDIR /app\nCOPY environment .\n")
    image, _ = client.images.build(path=str(folder / "task"), rm=True)
    return partial(with_docker, client.api, image.id, sandboxes, folder)


def seconds(job: Callable[[], bool], clock: Callable[[], float]) -> float:
    began = clock()
    if not job():
        sys.exit("The suite did not pass, so there is nothing to compare.")
    return clock() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sandbox", choices=["bubblewrap", "docker"])
    parser.add_argument("--base-image", default=Settings().base_image)
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    clock = cpu_time if options.sandbox == "bubblewrap" else time.perf_counter
    settings = Settings(sandbox=options.sandbox, base_image=options.base_image)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tree(folder / "task", TASK)
        write_tree(folder / "skill", SKILL)
        task = load_task(folder / "task")
        harness = Harness(task, settings, folder / "scratch")
        jobs = partial(with_coevo, harness, folder), baseline(settings, harness.sandboxes, folder)
        _warm_up, *pairs = ([seconds(job, clock) for job in jobs] for _ in range(options.repeats + 1))
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    low, ratio, high = statistics.quantiles((first / second for first, second in pairs), n=4)
    print(f"{options.sandbox}: coevo {ours * 1000:.0f} ms, baseline {bare * 1000:.0f} ms")
    print(f"median ratio of {len(pairs)} pairs: {ratio:.2f} (quartiles {low:.2f} and {high:.2f})")


if __name__ == "__main__":
    main()
