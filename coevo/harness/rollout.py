"""A rollout is one agent's work on one case. An agent makes it, and graders check it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypedDict

from coevo.agent.actions import Step
from coevo.agent.trajectory import AgentInfo, Trajectory
from coevo.agent.workspace import Observation
from coevo.harness.case import Case
from coevo.models.journal import Exchange
from coevo.models.reply import Cursor
from coevo.models.usage import Usage
from coevo.sandbox.base import Answer, Completed, Limits, Sandbox
from coevo.sandbox.sandboxes import Network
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
    reply: str = ""
    """Its last words to the user, which are an output."""
    loaded: bool | None = None
    """Whether a real agent chose to load the skill. None with no skill, and for any other agent."""
    ran: bool | None = None
    """Whether a model started one of the skill's scripts. None if there are none."""
    program: AgentInfo | None = None
    request: str = ""
    """These two are set for a real agent."""

    def then(self, later: "Trace") -> "Trace":
        """With the work on a task's next step."""
        return replace(
            later,
            conversation=[*self.conversation, *later.conversation],
            steps=[*self.steps, *later.steps],
            loaded=self.loaded or later.loaded,
            ran=self.ran or later.ran,
            request=self.request or later.request,
        )

    @property
    def usage(self) -> Usage:
        return Usage.of(exchange.reply for exchange in self.conversation)

    def trajectory(self, session: str) -> Trajectory:
        trajectory = Trajectory.of(self.conversation, session, self.last_seen)
        if self.program:
            trajectory.agent = self.program.model_copy(update={"model_name": trajectory.agent.model_name})
            # The program wraps the request in words of its own, which are not the user's.
            system, user, *_ = trajectory.steps
            system.message = f"{system.text}\n\n{user.text.replace(self.request.strip(), '', 1)}"
            user.message = self.request
        return trajectory


class SandboxOptions(TypedDict, total=False):
    env: Mapping[str, str]
    mounts: Mapping[str, Path]
    limits: Limits
    network: Network
    answer: Answer
    services: bool


class Agent(Protocol):
    def needs(self, skill: Installed | None) -> SandboxOptions:
        """What its sandbox must have beyond the task's environment and the skill."""

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        """The sandbox holds the case's inputs, and the skill at its path."""


class FreshAgent(Agent, Protocol):
    """One that calls a model."""

    cursor: Cursor
    """Where its next rollout begins. Each after the first is a new conversation."""
    others: Sequence[Installed]
    """Skills to install beside the one on trial."""

    @property
    def label(self) -> str:
        """Its name and version."""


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
