"""A candidate's trial, and the ways in which the probes vary it. Nothing is run twice."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from coevo.files import MIB, Tree
from coevo.harness.harness import Files, Harness
from coevo.harness.probes.inputs import InputSample
from coevo.sandbox.base import Completed
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.installed import Installed
from coevo_verifiers.damage import Alteration, alterations
from coevo_verifiers.kinds import is_source_code
from coevo_verifiers.suite import OUTPUTS_ONLY, Report


@dataclass(frozen=True)
class Rerun:
    snapshot: Snapshot
    outputs: dict[str, bytes]


@dataclass
class Trial:
    harness: Harness
    skill: Installed
    result: Snapshot
    suite: Tree
    """Empty if the run has none."""
    instruction: str
    scratch: Path
    repeats: list[Rerun | Completed] = field(default_factory=list)
    _on_altered: dict[Alteration, Rerun | Completed] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=count)

    @property
    def scripted(self) -> bool:
        return self.skill.candidate.card.command is not None

    @cached_property
    def outputs(self) -> dict[str, bytes]:
        return self.harness.outputs(self.result)

    @cached_property
    def data(self) -> dict[str, bytes]:
        """The outputs but for source code, which a skill may rightly hold and write unchanged."""
        return {path: data for path, data in self.outputs.items() if not is_source_code(path)}

    @cached_property
    def inputs(self) -> InputSample:
        sandboxes, command = self.harness.sandboxes, self.skill.candidate.card.command
        with sandboxes.open(limits=replace(sandboxes.limits, output_bytes=8 * MIB)) as sandbox:
            arguments = command.arguments if command else ()
            return InputSample.take(sandbox, sandboxes.workdir, arguments, self.instruction)

    @cached_property
    def altered(self) -> dict[Alteration, Files]:
        return {**alterations(self.inputs.files), "removed": dict.fromkeys(self.inputs.roots)}

    def archive(self) -> Path:
        return self.scratch / f"{next(self._numbers)}.tar"

    def repeat(self) -> Rerun | Completed:
        """Each repeat has another seed for Python's sets, and the same one in every run of coevo."""
        self.repeats.append(self._run({}, {"PYTHONHASHSEED": str(len(self.repeats) + 1)}))
        return self.repeats[-1]

    def on_altered(self, how: Alteration) -> Rerun | Completed:
        if how not in self._on_altered:
            self._on_altered[how] = self._run(self.altered[how], {})
        return self._on_altered[how]

    def objection(self, how: Alteration, outputs: Mapping[str, bytes]) -> str | None:
        """A test that passes the trial, and finds these outputs wrong for the altered inputs."""
        if not self._passed_as_example:
            return None
        report = self.harness.check_example(self.suite, self.altered[how], outputs)
        # A test that merely cannot read the altered inputs says nothing of the outputs.
        wrong = (
            t.name for t in report.failures if t.message.startswith(("assert", "AssertionError", "Failed"))
        )
        return next((name for name in wrong if name in self._passed_as_example), None)

    def new_failure(self, snapshot: Snapshot) -> str | None:
        """A test that passes the trial and fails this result, with its message."""
        if not self.suite:
            return None
        before, after = (self.harness.check(self.suite, s, OUTPUTS_ONLY) for s in (self.result, snapshot))
        failures = (test for test in after.failures if test.name in passing(before))
        return next((f"{test.name}: {test.message}" for test in failures), None)

    @cached_property
    def _passed_as_example(self) -> Collection[str]:
        return passing(self.harness.check_example(self.suite, {}, self.outputs)) if self.suite else ()

    def _run(self, inputs: Files, env: Mapping[str, str]) -> Rerun | Completed:
        if crash := self.harness.try_command(self.skill, archive := self.archive(), inputs, env):
            return crash
        made = self.harness.outputs(snapshot := Snapshot(archive))
        return Rerun(snapshot, {p: data for p, data in made.items() if p in self.outputs or p not in inputs})


def passing(report: Report) -> set[str]:
    return {test.name for test in report.results if test.status == "passed"}
