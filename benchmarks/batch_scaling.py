"""How near a batch comes to the ideal speed-up, and whether time and memory grow with its size.

python -m benchmarks.batch_scaling [--tasks 32 320] [--jobs 16] [--latency 5] [--looks 0] [-- FLAG...]

The model is a loopback server that takes `--latency` seconds over each reply. Each task is the tests'
tiny one, taken through the whole loop under bubblewrap. The generator runs a command in `--looks`
replies before it hands in a skill. Flags after `--` go to `coevo batch`.

The baseline is the median run of three at `--jobs 1`, so it has no imports in it. A batch's time runs from
its first results.json to its last, and includes importing LangGraph, but not litellm. Memory is that of
the coevo process, without its sandboxes. What the cores allow is the share of the ideal if none were ever
idle. If other work keeps them busy, only the processor time means anything.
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

from coevo.files import MIB
from tests import tiny_task
from tests.scripted_model import Request, ScriptedModel


@dataclass(frozen=True)
class Measure:
    seconds: float
    """For each task, as are the next four."""
    calls: float
    own_cpu: float
    sandbox_cpu: float
    other_cpu: float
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
        command = ["batch", "suite", "--run-dir=batch", "--sandbox=bubblewrap", f"--jobs={jobs}", *flags]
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
                    samples.append(
                        (time.time(), process.memory_info().rss, process.cpu_times(), machine_cpu())
                    )
                time.sleep(0.1)
        if not samples or json.loads(results.read_text())["outcomes"] != {"verified": tasks}:
            sys.exit("Not every task was verified, so there is nothing to compare.")
        (began, _, first, before), (_, _, last, after) = samples[0], samples[-1]
        quarter = len(samples) // 4 + 1
        return Measure(
            seconds=(results.stat().st_mtime - began) / tasks,
            median_run=statistics.median(row["seconds"] for row in json.loads(results.read_text())["runs"]),
            calls=len(model.requests) / tasks,
            own_cpu=(sum(last[:2]) - sum(first[:2])) / tasks,
            sandbox_cpu=(sum(last[2:4]) - sum(first[2:4])) / tasks,
            other_cpu=max(after - before - sum(last[:4]) + sum(first[:4]), 0) / tasks,
            memory=[max(s[1] for s in samples[at : at + quarter]) for at in range(0, len(samples), quarter)],
        )


def describe(found: Measure, alone: float, jobs: int) -> str:
    cpu, cores, speed_up = found.own_cpu + found.sandbox_cpu, os.cpu_count() or 1, alone / found.seconds
    ceiling = min(alone * cores / cpu / jobs, 1)
    return f"""\
  time        {found.seconds:.2f} s a task, with {found.calls:g} model calls
  speed-up    {speed_up:.1f}, which is {speed_up / jobs:.0%} of {jobs}; {cores} cores allow {ceiling:.0%}
  processor   {cpu:.2f} s a task: {found.own_cpu:.2f} in coevo and {found.sandbox_cpu:.2f} in sandboxes
  cores busy  {cpu / found.seconds:.2f}, and {found.other_cpu / found.seconds:.2f} with other work
  memory      {", ".join(str(peak // MIB) for peak in found.memory)} MiB at most, by quarter"""


def machine_cpu() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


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
        print(f"one at a time: {alone:.1f} s a task", flush=True)
        first = None
        for tasks in options.tasks:
            found = measure(model, tasks, options.jobs, options.flags)
            print(f"{tasks} tasks\n{describe(found, alone, options.jobs)}", flush=True)
            if first:
                print(f"  growth      {found.seconds / first.seconds:.2f} times the first size's time a task")
            first = first or found


if __name__ == "__main__":
    main()
