"""How coevo fares on a real suite: what `check` accepts, and whether its oracle can tell right from nothing.

python -m benchmarks.real_tasks SUITE [NAME...]

Every task is checked, in one call. Each NAME is then run in Docker, with the settings of the current
folder's coevo.toml: the oracle judges the untouched inputs and the reference solution's result. Last,
the task is set up once more, and the builds that this asks for are counted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from docker import APIClient

from coevo.errors import CoevoError
from coevo.harness.agents.solution import run_solution
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo.task.sandbox_setup import sandboxes_for
from coevo.task.task_set import find_tasks


def check(paths: list[Path]) -> None:
    began = time.perf_counter()
    command = [sys.executable, "-m", "coevo", "check", "--json", *paths]
    findings = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    accepted = sum(finding["ok"] for finding in findings)
    print(f"{accepted} of {len(findings)} accepted in {time.perf_counter() - began:.1f} s")
    for finding in findings:
        for problem in finding["problems"]:
            print(f"  {problem}")


def run(path: Path, settings: Settings, folder: Path) -> str:
    task = load_task(path)
    harness = Harness(task, settings, folder)
    oracle = OracleGrader(harness)
    oracle.on_untouched()  # raises unless the tests ran, and failed
    ran = run_solution(harness, folder / "result.tar")
    passed = oracle.verdict(Snapshot(folder / "result.tar")).passed

    # Counted here and not from the engine's events, which tell of other programs' builds too.
    with patch.object(APIClient, "build", autospec=True, side_effect=APIClient.build) as builds:
        began = time.perf_counter()
        sandboxes_for(task, settings, folder, folder)
        warm = time.perf_counter() - began
    return (
        f"nothing fails; the solution ({ran.status}) {'passes' if passed else 'FAILS'}; "
        f"warm set-up takes {warm:.2f} s and builds {builds.call_count} images"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    paths = find_tasks(options.suite)
    by_name = {path.name: path for path in paths}
    if unknown := set(options.names) - set(by_name):
        parser.error(f"the suite has no {', '.join(sorted(unknown))}")
    check(paths)
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcome = run(by_name[name], Settings.load(sandbox="docker"), Path(folder))
            except CoevoError as error:
                outcome = f"ERROR {error}"
        print(f"{name}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
