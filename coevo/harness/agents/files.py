"""An agent that puts given files in place, so that a known output can be graded like any other."""

from collections.abc import Sequence
from dataclasses import dataclass

from coevo.agent.actions import Run
from coevo.agent.workspace import Observation
from coevo.harness.case import Case, Files, put
from coevo.harness.rollout import SandboxOptions, Trace
from coevo.sandbox.base import Sandbox
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed


@dataclass(frozen=True)
class FilesAgent:
    files: Files
    over: Snapshot | None = None
    """A result that the files are laid over."""
    commands: Sequence[str] = ()
    """Those that made that result."""

    def needs(self, skill: Installed | None) -> SandboxOptions:
        return {"services": False}

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        if self.over:
            sandbox.remove(case.inputs)
            sandbox.restore(self.over)
        put(sandbox, self.files)
        return Trace(steps=[(Run(command), Observation(True, "")) for command in self.commands])
