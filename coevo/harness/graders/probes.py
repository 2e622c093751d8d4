"""Grading with coevo's own probes, which no model writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coevo.files import Tree
from coevo.harness.harness import Harness
from coevo.harness.probes import changed_inputs, reruns, stored_answers
from coevo.harness.probes.experiment import Experiment
from coevo.harness.probes.findings import PROBES, Findings
from coevo.harness.rollout import Rollout
from coevo.store import save, temporary_folder
from coevo_verifiers.suite import Report, TestResult


@dataclass(frozen=True)
class ProbeGrader:
    harness: Harness
    suite: Tree
    """It confirms what a probe suspects. Empty if the run has none."""
    public: Sequence[str]
    """Texts that the skill may repeat."""
    record: Path
    """Gets all that the probes found."""

    def grade(self, rollout: Rollout) -> Report:
        """Failures only, so that a probe's pass does not count as a test's."""
        assert rollout.skill is not None
        with temporary_folder(self.harness.scratch) as scratch:
            tried = Experiment(self.harness, rollout.skill, rollout.snapshot, self.suite, scratch)
            uses = stored_answers.uses_its_inputs(tried)
            again = [reruns.repeatable(tried), reruns.works_elsewhere(tried)]
            stores = stored_answers.stores_no_answer(tried, self.public, uses.check.status == "passed")
            found = [uses, stores, changed_inputs.keeps_its_inputs(tried), *again]
        checks = tuple(finding.check for finding in found)
        save(self.record, Findings(checks=checks, notes=tuple(f.note for f in found if f.note)))
        failed = (check for check in checks if check.status == "failed")
        results = (TestResult(name=PROBES[c.name].test, status="failed", message=c.detail) for c in failed)
        return Report(results=tuple(results), log="")
