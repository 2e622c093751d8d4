"""Grading with the task's examples, which no appeal overturns. The rollout's agent does each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from coevo.harness.case import Case, Files
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import EXAMPLE, joined, verdict
from coevo.harness.rollout import Rollout
from coevo.sandbox.base import Completed
from coevo_verifiers.suite import Report


@dataclass(frozen=True)
class ExampleGrader:
    harness: Harness
    examples: Sequence[Case]

    def grade(self, rollout: Rollout) -> Report:
        return joined(*(self._grade(rollout, example) for example in self.examples))

    def _grade(self, rollout: Rollout, example: Case) -> Report:
        name, remark = name_of(example), " (the task's own, and beyond appeal)"
        if isinstance(miss := example.mismatch(partial(self._run, rollout, example)), Completed):
            return verdict(name, f"the skill failed on its inputs ({miss.status})", remark, miss.output)
        return verdict(name, miss or "", remark)

    def _run(self, rollout: Rollout, example: Case, inputs: Files) -> Files | Completed:
        wanted = {path for naming in (example, *example.renamed) for path in naming.expected}
        case = replace(example, inputs=inputs)
        with self.harness.temporary_rollout(rollout.agent, rollout.skill, case) as again:
            return again.error or again.snapshot.read(wanted)


def name_of(example: Case) -> str:
    """As a test."""
    return f"{EXAMPLE}[{example.name}]"
