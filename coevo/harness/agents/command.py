"""The simplest agent: it runs the skill's own command, and calls no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from coevo.harness.case import Case
from coevo.harness.rollout import SandboxOptions, Trace
from coevo.sandbox.base import Sandbox
from coevo.skill.candidate import Installed


@dataclass
class CommandAgent:
    variables: Mapping[str, str] = field(default_factory=dict)

    def needs(self, skill: Installed | None) -> SandboxOptions:
        assert skill is not None
        return {"env": {**skill.environment(), **self.variables}}

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        assert skill is not None
        return Trace(sandbox.run(skill.command_line))
