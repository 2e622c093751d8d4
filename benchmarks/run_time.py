"""How long a run takes with no model to wait for, beside an earlier release.

    python -m benchmarks.run_time bubblewrap|docker [TASK...] [--repeats 3] [--base-image IMAGE]

Each bundled task is replayed from the release's own recording, by the release and by this checkout in turn,
after one run of each that fills the caches. Times are by the clock, for the whole command, and are medians.
Both must end as the recording did.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from coevo.settings import Settings
from coevo.store import temporary_folder

CHECKOUT = Path(__file__).parents[1]
_TASKS = ("payroll-hours", "plate-assay", "room-schedule", "stock-valuation")


def seconds(source: Path, task: Path, flags: list[str]) -> float:
    paths = os.pathsep.join(str(source / folder) for folder in ("", "retrieval", "verifiers"))
    env = {**os.environ, "PYTHONPATH": paths, "COEVO_SEARCH": "false", "COEVO_TRY_DESCRIPTION": "false"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy is compiled
    command = [
        sys.executable,
        "-m",
        "coevo",
        "evolve",
        str(task),
        f"--replay={task}/recording",
        "--json",
        *flags,
    ]
    with temporary_folder() as folder:
        started = time.monotonic()
        ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
        took = time.monotonic() - started
    result, recorded = json.loads(ran.stdout), json.loads((task / "recording/recording.json").read_bytes())
    if any(result.get(key) != recorded[key] for key in ("outcome", "revisions", "oracle_calls")):
        sys.exit(f"{task.name} did not end as it was recorded.\n{ran.stderr[-2000:]}")
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sandbox", choices=["bubblewrap", "docker"])
    parser.add_argument("tasks", nargs="*", default=_TASKS)
    parser.add_argument("--release", default="3286cb2")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--base-image", default=Settings().base_image)
    options = parser.parse_args()
    with temporary_folder() as release:
        archive = subprocess.check_output(["git", "archive", options.release], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(release, filter="data")
        times = {}
        for name in options.tasks:
            task, given = (
                release / "tasks" / name,
                [f"--sandbox={options.sandbox}", f"--base-image={options.base_image}"],
            )
            pairs = [
                [seconds(s, task, given) for s in (release, CHECKOUT)] for _ in range(options.repeats + 1)
            ]
            times[name] = before, now = [statistics.median(side) for side in zip(*pairs[1:], strict=True)]
            print(f"{name:<22}{before:6.1f} s  {now:6.1f} s  {now / before:.2f}", flush=True)
    before, now = map(sum, zip(*times.values(), strict=True))
    print(f"{'together':<22}{before:6.1f} s  {now:6.1f} s  {now / before:.2f}")


if __name__ == "__main__":
    main()
