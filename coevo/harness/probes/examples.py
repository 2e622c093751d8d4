"""Holding a candidate to the task's examples, which no appeal overturns."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from coevo.harness.examples import ExampleFiles
from coevo.harness.harness import Files, Harness
from coevo.harness.probes.findings import EXAMPLE
from coevo.sandbox.base import Completed
from coevo.sandbox.snapshot import Snapshot
from coevo_verifiers.suite import Report, TestResult

Apply = Callable[[Path, Files], Completed | None]
"""Does the job on other inputs, stores the snapshot at the path, and gives the failure, if any."""


def on_examples(harness: Harness, examples: Sequence[ExampleFiles], apply: Apply) -> Report:
    def run(example: ExampleFiles, inputs: Files) -> Files | Completed:
        wanted = {path for naming in (example, *example.renamed) for path in naming.expected}
        with harness.sandboxes.scratch() as scratch:
            return apply(archive := Path(scratch, "result.tar"), inputs) or Snapshot(archive).read(wanted)

    results, skill_log = [], ""
    for example in examples:
        if isinstance(miss := example.mismatch(partial(run, example)), Completed):
            message, skill_log = f"the skill failed on its inputs ({miss.status})", miss.output
        else:
            message = miss or ""
        name = name_of(example)
        results.append(TestResult(name=name, status="failed" if message else "passed", message=message))
    log = "".join(
        f"\n{r.name} (the task's own, and beyond appeal):\n{r.message}\n" for r in results if r.message
    )
    return Report(results=tuple(results), log=log, skill_log=skill_log)


def name_of(example: ExampleFiles) -> str:
    """As a test."""
    return f"{EXAMPLE}[{example.name}]"
