"""A rollout is one agent's work on one case. An agent makes it, and graders check it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from coevo.agent.actions import Step
from coevo.agent.trajectory import Trajectory
from coevo.agent.workspace import Observation
from coevo.harness.case import Case
from coevo.models.journal import Exchange
from coevo.models.usage import Usage
from coevo.sandbox.base import Completed, Sandbox
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed
from coevo_verifiers.suite import Report


@dataclass(frozen=True)
class Trace:
    """What an agent did. One that calls no model has only `ended`."""

    ended: Completed = Completed(0, "")
    conversation: Sequence[Exchange] = ()
    steps: Sequence[tuple[Step, Observation]] = ()
    last_seen: str = ""
    done: str | None = None
    """What it said when it handed in. None if it gave up."""

    @property
    def usage(self) -> Usage:
        return Usage.of(exchange.reply for exchange in self.conversation)

    def trajectory(self, session: str) -> Trajectory:
        return Trajectory.of(self.conversation, session, self.last_seen)


class Agent(Protocol):
    def environment(self, skill: Installed) -> Mapping[str, str]:
        """The variables that its sandbox needs."""

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        """The sandbox holds the case's inputs, and the skill at its path."""


@dataclass(frozen=True)
class Rollout:
    agent: Agent
    skill: Installed | None
    snapshot: Snapshot
    """Empty if there is an `error`."""
    trace: Trace = Trace()
    error: Completed | None = None
    """The agent failed, or what it left could not be taken out of the sandbox."""
    seconds: float = 0


class Grader(Protocol):
    def grade(self, rollout: Rollout) -> Report:
        """A failure of the machine is raised, and never reported as a failed test."""
