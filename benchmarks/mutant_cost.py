"""Mutants of the bundled tasks' right outputs: the verdicts and the cost, beside a fresh sandbox for each.

python -m benchmarks.mutant_cost [TASK...] [--sandbox bubblewrap|docker] [--base-image IMAGE]

The suite is each task's hidden tests. Exits with 1 if any mutant's verdict differs between the two ways.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coevo.files import File, read_tree
from coevo.harness.agents.solution import run_solution
from coevo.harness.harness import Harness
from coevo.sandbox.base import Sandbox
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo.task.model import Task
from coevo_verifiers.mutants import Mutant, mutants
from coevo_verifiers.suite import MUTANTS, STOP_AT_A_FAILURE, TESTS, Report

TASKS = Path(__file__).parents[1] / "tasks"


def measure(task: Task, settings: Settings, scratch: Path) -> Counter[str]:
    assert task.hidden_tests
    sandboxes = (harness := Harness(task, settings, scratch)).sandboxes
    assert run_solution(harness, scratch / "result.tar").ok
    result = Snapshot(scratch / "result.tar")
    packages = sandboxes.python.install(task.hidden_tests.requirements)
    tests = read_tree(task.hidden_tests.folder)
    outputs = {f"/{info.name}": content.read() for _, (info, content) in result.entries() if content}
    damaged = mutants(outputs)

    @contextmanager
    def open_box(folder: Path) -> Iterator[Sandbox]:
        with sandboxes.open(packages=packages, mounts={MUTANTS: folder}, for_tests=True) as sandbox:
            sandbox.restore(result)
            sandbox.write(TESTS, tests)
            yield sandbox

    def afresh(mutant: Mutant | None) -> Report:
        with open_box(task.path) as sandbox:
            if mutant and mutant.data is None:
                sandbox.run_on("rm", [mutant.path])
            elif mutant:
                sandbox.write("/", {mutant.path: File(mutant.data)})
            return sandboxes.pytest.run(sandbox, TESTS)

    assert afresh(None).passed
    start, changes = time.perf_counter(), [{mutant.path: mutant.data} for mutant in damaged]
    separate = list(map(afresh, damaged))
    middle = time.perf_counter()
    forked = sandboxes.pytest.run_mutants(open_box, TESTS, changes, [STOP_AT_A_FAILURE])
    end = time.perf_counter()
    return Counter(
        mutants=len(damaged),
        same=sum(a.passed == b.passed for a, b in zip(separate, forked, strict=True)),
        caught=sum(not report.passed for report in forked),
        separate_ms=round(1000 * (middle - start)),
        forked_ms=round(1000 * (end - middle)),
    )


def show(name: str, counts: Counter[str]) -> None:
    ratio = counts["forked_ms"] / counts["separate_ms"]
    print(
        f"{name:22} same verdicts {counts['same']}/{counts['mutants']}  caught {counts['caught']}  "
        f"separate {counts['separate_ms'] / 1000:.1f} s  ratio {ratio:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "tasks", nargs="*", type=Path, default=sorted(t.parent for t in TASKS.glob("*/tests"))
    )
    parser.add_argument("--sandbox", default="bubblewrap")
    parser.add_argument("--base-image", default=Settings().base_image)
    arguments = parser.parse_args()
    settings = Settings(sandbox=arguments.sandbox, base_image=arguments.base_image)
    total = Counter[str]()
    for task in (task for task in map(load_task, arguments.tasks) if not task.environment.services):
        with tempfile.TemporaryDirectory() as scratch:
            counts = measure(task, settings, Path(scratch))
        show(task.name, counts)
        total += counts
    show("all", total)
    sys.exit(total["same"] != total["mutants"])


if __name__ == "__main__":
    main()
