"""What the probes work with: a rollout, a sample of its inputs, and reruns on altered ones."""

import posixpath
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Self

from coevo.files import MIB, Tree, spread
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Files
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.rollout import Agent
from coevo.sandbox.base import Completed, Sandbox
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed
from coevo_verifiers.file_types import is_source_code
from coevo_verifiers.mutants import Alteration, alterations
from coevo_verifiers.suite import OUTPUTS_ONLY, Report

MAX_FILES = 100
MAX_BYTES = 64 * MIB
_MAX_LISTED = 20_000
_ASSERTIONS = ("assert", "AssertionError", "Failed")


@dataclass(frozen=True)
class InputSample:
    roots: Sequence[str]
    """The files and folders that hold all the inputs."""
    named: bool
    """The command or the instruction names the roots. Otherwise they are all that the working folder has."""
    files: dict[str, bytes]
    """Once `MAX_BYTES` are spent, a long file is cut to its first lines."""
    count: int

    @classmethod
    def take(
        cls, sandbox: Sandbox, workdir: str, arguments: Sequence[str], instruction: str, skipped: str
    ) -> Self:
        """`skipped` is a pattern for the names of files and folders that are no inputs."""

        def place(path: str) -> str:
            return posixpath.normpath(posixpath.join(workdir, path))

        def find(roots: Sequence[str], tests: str) -> list[str]:
            places = shlex.join(f"./{posixpath.relpath(root, workdir)}" for root in roots)
            found = sandbox.run(f"find {places} {tests} -print 2>/dev/null | head -n {_MAX_LISTED}").output
            return sorted(set(map(place, found.splitlines())))

        top = find([workdir], "-mindepth 1 -maxdepth 1 ! -name '.*'")
        given = {place(word) for argument in arguments if (word := argument.rpartition("=")[2])}
        above = {path for path in given if f"{workdir}/".startswith(f"{path.rstrip('/')}/")}
        given |= {path for path in top if workdir in above or posixpath.basename(path) in instruction}
        named = find(sorted(given - above), "-maxdepth 0") if given - above else []
        roots = named or top
        paths = find(roots, f"-xdev -name '{skipped}' -prune -o -type f") if roots else []
        files, room = {}, MAX_BYTES
        for path in spread(paths, MAX_FILES):
            files[path] = sandbox.read_sample(path, room) or b""
            room -= len(files[path])
        return cls(roots, bool(named), files, len(paths))

    def __str__(self) -> str:
        return f"a sample of {len(self.files)} inputs" if self.count > len(self.files) else "the inputs"


@dataclass(frozen=True)
class Rerun:
    snapshot: Snapshot
    outputs: dict[str, bytes]


@dataclass
class Experiment:
    harness: Harness
    skill: Installed
    result: Snapshot
    suite: Tree
    """Empty if the run has none."""
    scratch: Path
    repeats: list[Rerun | Completed] = field(default_factory=list)
    _on_altered: dict[Alteration, Rerun | Completed] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=count)

    def __post_init__(self) -> None:
        self.scripted = self.skill.candidate.card.command is not None
        self.grader = SuiteGrader(self.harness, self.suite)

    @cached_property
    def outputs(self) -> dict[str, bytes]:
        return self.harness.outputs_of(self.result)

    @cached_property
    def data(self) -> dict[str, bytes]:
        """The outputs but for source code, which a skill may rightly hold and write unchanged."""
        return {path: data for path, data in self.outputs.items() if not is_source_code(path)}

    @cached_property
    def inputs(self) -> InputSample:
        sandboxes, command = self.harness.sandboxes, self.skill.candidate.card.command
        with sandboxes.open_for_files(replace(sandboxes.limits, output_bytes=8 * MIB)) as sandbox:
            arguments = command.arguments if command else ()
            task = self.harness.task
            skipped = ".git" if task.repository else ".?*"
            return InputSample.take(sandbox, sandboxes.workdir, arguments, task.instruction, skipped)

    @cached_property
    def altered(self) -> dict[Alteration, Files]:
        return {**alterations(self.inputs.files), "removed": dict.fromkeys(self.inputs.roots)}

    def repeat(self) -> Rerun | Completed:
        """Each repeat has another seed for Python's sets, and the same one in every run of coevo."""
        self.repeat_all(len(self.repeats) + 1)
        return self.repeats[-1]

    def repeat_all(self, times: int) -> None:
        """Until there are that many."""
        seeds = range(len(self.repeats) + 1, times + 1)
        self.repeats += self.harness.side_by_side(partial(self._with_seed, seed) for seed in seeds)

    def _with_seed(self, seed: int) -> Rerun | Completed:
        return self.run(CommandAgent({"PYTHONHASHSEED": str(seed)}), self.skill, {})

    def on_altered(self, how: Alteration) -> Rerun | Completed:
        if how not in self._on_altered:
            self._on_altered[how] = self.run(CommandAgent(), self.skill, self.altered[how])
        return self._on_altered[how]

    def objection(self, how: Alteration, outputs: Mapping[str, bytes]) -> str | None:
        """A test that passes the rollout, and finds these outputs wrong for the altered inputs."""
        if not self._passed_as_example:
            return None
        report = self.grader.check_example(self.altered[how], outputs)
        # A test that merely cannot read the altered inputs says nothing of the outputs.
        wrong = (test.name for test in report.failures if test.message.startswith(_ASSERTIONS))
        return next((name for name in wrong if name in self._passed_as_example), None)

    def new_failure(self, snapshot: Snapshot) -> str | None:
        """A test that passes the rollout and fails this result, with its message."""
        if not self.suite:
            return None
        before, after = (self.grader.check(s, OUTPUTS_ONLY) for s in (self.result, snapshot))
        failures = (test for test in after.failures if test.name in passing(before))
        return next((f"{test.name}: {test.message}" for test in failures), None)

    @cached_property
    def _passed_as_example(self) -> Collection[str]:
        return passing(self.grader.check_example({}, self.outputs)) if self.suite else ()

    def run(self, agent: Agent, skill: Installed, inputs: Files) -> Rerun | Completed:
        archive, case = self.scratch / f"{next(self._numbers)}.tar", replace(self.harness.case, inputs=inputs)
        if error := self.harness.roll_out(agent, skill, archive, case).error:
            return error
        made = self.harness.outputs_of(snapshot := Snapshot(archive))
        return Rerun(snapshot, {p: data for p, data in made.items() if p in self.outputs or p not in inputs})


def passing(report: Report) -> set[str]:
    return {test.name for test in report.results if test.status == "passed"}
