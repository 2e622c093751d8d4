"""How near a batch comes to the ideal speed-up, and whether time and memory grow with its size.

python -m benchmarks.batch_scaling [--tasks 32 320] [--jobs 16] [--latency 5] [--looks 0] [-- FLAG...]

The model is a loopback server that takes `--latency` seconds over each reply. Each task is the tests'
tiny one, taken through the whole loop under bubblewrap. The generator runs a command in `--looks`
replies before it hands in a skill. Flags after `--` go to `coevo batch`.

The baseline is the median run of three at `--jobs 1`, so it has no imports in it. A batch's time runs from
its first results.json to its last. Memory is that of the coevo process, without its sandboxes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests import tiny_task
from tests.scripted_model import Request, ScriptedModel

MIB = 1 << 20


@dataclass(frozen=True)
class Measure:
    seconds: float
    """For each task, as are the next three."""
    calls: float
    own_cpu: float
    sandbox_cpu: float
    memory: list[int]
    """The peak in each quarter of the batch."""
    median_run: float


def script(model: ScriptedModel, latency: float, looks: int) -> None:
    def answer(request: Request) -> str:
        time.sleep(latency)
        if request.role == "generator":
            return (
                tiny_task.bash("cat numbers.txt") if len(request.messages) <= 2 * looks else tiny_task.skill()
            )
        return tiny_task.STRONG_SUITE if request.role == "tester" else tiny_task.USES_THE_SKILL

    model.script(generator=[answer], tester=[answer], fresh_agent=[answer])


def measure(model: ScriptedModel, tasks: int, jobs: int, flags: list[str]) -> Measure:
    model.requests.clear()
    env = {f"COEVO_{name.upper()}": str(value) for name, value in model.settings.items()}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(tasks):
            tiny_task.make_task(Path(folder, "suite", str(number)))
        command = [
            "batch",
            "suite",
            "--run-dir",
            "batch",
            "--sandbox",
            "bubblewrap",
            f"--jobs={jobs}",
            *flags,
        ]
        results, samples = Path(folder, "batch/results.json"), []
        with psutil.Popen(
            [sys.executable, "-m", "coevo", *command],
            cwd=folder,
            env={**os.environ, **env},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            while process.status() != psutil.STATUS_ZOMBIE:
                if results.exists():
                    samples.append((time.time(), process.memory_info().rss, process.cpu_times()))
                time.sleep(0.1)
        if not samples or json.loads(results.read_text())["outcomes"] != {"verified": tasks}:
            sys.exit("Not every task was verified, so there is nothing to compare.")
        (began, _, first), (_, _, last), quarter = samples[0], samples[-1], len(samples) // 4 + 1
        return Measure(
            seconds=(results.stat().st_mtime - began) / tasks,
            median_run=statistics.median(row["seconds"] for row in json.loads(results.read_text())["runs"]),
            calls=len(model.requests) / tasks,
            own_cpu=(sum(last[:2]) - sum(first[:2])) / tasks,
            sandbox_cpu=(sum(last[2:4]) - sum(first[2:4])) / tasks,
            memory=[max(s[1] for s in samples[at : at + quarter]) for at in range(0, len(samples), quarter)],
        )


def describe(found: Measure) -> str:
    return (
        f"{found.seconds:.2f} s a task, with {found.calls:g} calls, {found.own_cpu:.2f} CPU-s in coevo and "
        f"{found.sandbox_cpu:.2f} in sandboxes; MiB by quarter: {[peak // MIB for peak in found.memory]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", type=int, nargs="+", default=[32, 320])
    parser.add_argument("--jobs", type=int, default=16)
    parser.add_argument("--latency", type=float, default=5)
    parser.add_argument("--looks", type=int, default=0)
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    with ScriptedModel() as model:
        script(model, 0, 0)
        measure(model, 1, 1, options.flags)  # fills the caches
        script(model, options.latency, options.looks)
        alone = measure(model, 3, 1, options.flags).median_run
        print(f"baseline: {alone:.1f} s a task", flush=True)
        first = None
        for tasks in options.tasks:
            found = measure(model, tasks, options.jobs, options.flags)
            first, speed_up = first or found, alone / found.seconds
            busy = (found.own_cpu + found.sandbox_cpu) / found.seconds
            print(
                f"{tasks} tasks: {describe(found)}\n  speed-up {speed_up:.1f}, which is "
                f"{speed_up / options.jobs:.0%} of {options.jobs}; {busy:.2f} cores busy; "
                f"{found.seconds / first.seconds:.2f} times the first size's time a task",
                flush=True,
            )


if __name__ == "__main__":
    main()
