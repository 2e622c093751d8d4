"""Holding a candidate to the task's examples, which no appeal overturns."""

from collections.abc import Callable, Sequence
from pathlib import Path

from coevo.engine.bench import Bench, Files
from coevo.engine.examples import ExampleFiles
from coevo.engine.probes.findings import EXAMPLE
from coevo.sandbox.base import Completed
from coevo.sandbox.snapshot import Snapshot
from coevo_verifiers.canonical import difference
from coevo_verifiers.suite import CaseResult, Report

Apply = Callable[[Path, Files], Completed | None]
"""Does the job on other inputs, stores the snapshot at the path, and gives the failure, if any."""


def on_examples(bench: Bench, examples: Sequence[ExampleFiles], apply: Apply) -> Report:
    results, skill_log = [], ""
    for example in examples:
        with bench.workshop.scratch() as scratch:
            if crash := apply(archive := Path(scratch, "result.tar"), example.inputs):
                message, skill_log = f"the skill failed on its inputs ({crash.status})", crash.output
            else:
                made = {**example.inputs, **Snapshot(archive).read(example.expected)}
                differences = (
                    difference(path, data, made.get(path)) for path, data in example.expected.items()
                )
                message = "\n".join(filter(None, differences))
        name = name_of(example)
        results.append(CaseResult(name=name, status="failed" if message else "passed", message=message))
    log = "".join(
        f"\n{r.name} (the task's own, and beyond appeal):\n{r.message}\n" for r in results if r.message
    )
    return Report(results=tuple(results), log=log, skill_log=skill_log)


def name_of(example: ExampleFiles) -> str:
    """As a test."""
    return f"{EXAMPLE}[{example.name}]"
