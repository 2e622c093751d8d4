"""Whether the time of `coevo test` grows in step with the number of cases, and its memory not at all.

python -m benchmarks.case_scaling [--cases 20 200] [--sandbox bubblewrap]

Each case has one rollout and one expectation. The model is the tests' scripted server on loopback, which
answers at once and whose time is not counted. Each size gets a process of its own, which first does two other
cases, so that imports and start-up are in neither time. Time is processor time, with the sandboxes'. Memory
is the peak resident size of that process. The same cases are then run again, from the cache.
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import coevo
from benchmarks.clock import cpu_time
from tests import prose_task
from tests.scripted_model import ScriptedModel


def seconds_for(cases: int, settings: coevo.Settings, folder: Path) -> tuple[float, float]:
    """At first, and again."""
    entries = [
        {"prompt": f"Answer this customer: my desk is {days} days late.", "expectations": [prose_task.TRUE]}
        for days in range(cases)
    ]
    skill, times = prose_task.skill_folder(folder / "skill", "DELAY", evals=entries), []
    for calls in (2 * cases, 0):
        began = cpu_time()
        results = coevo.run_tests(skill, settings, run_dir=folder / "cache")
        times.append(cpu_time() - began)
        assert (results.by_model.count, results.tokens) == (cases, 100 * calls), results.errors
    return times[0], times[1]


def measure(cases: int, settings: coevo.Settings) -> tuple[float, float, float, float]:
    """Both times; the peak in MiB; and by how much these cases raised it."""

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    with tempfile.TemporaryDirectory() as folder:
        seconds_for(2, settings, Path(folder, "warm-up"))
        before = peak()
        return *seconds_for(cases, settings, Path(folder, "measured")), peak(), peak() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, nargs=2, default=[20, 200])
    parser.add_argument("--sandbox", choices=["bubblewrap", "docker"], default="bubblewrap")
    options, found = parser.parse_args(), []
    with ScriptedModel() as model:
        prose_task.script(model)
        settings = coevo.Settings(**model.settings, sandbox=options.sandbox, rollouts=1)
        for cases in options.cases:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                found.append(process.submit(measure, cases, settings).result())
    print(f"{'cases':<24}{options.cases[0]:>8}{options.cases[1]:>8}   ratio")
    names = ("processor seconds", "again, from the cache", "peak MiB", "of which for the cases")
    for name, few, many in zip(names, *found, strict=True):
        print(f"{name:<24}{few:8.2f}{many:8.2f}{many / few if few else float('nan'):8.2f}")


if __name__ == "__main__":
    main()
