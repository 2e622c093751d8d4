"""An agent that runs the task's own solution, or one of its wrong ones."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from coevo.errors import InputError
from coevo.harness.case import Case
from coevo.harness.harness import Harness
from coevo.harness.rollout import SandboxOptions, Trace
from coevo.sandbox.base import Completed, Sandbox
from coevo.skill.candidate import Installed
from coevo.task.model import runnable_tree
from coevo.task.sandbox_setup import authors_network

SOLVE = "solve.sh"


@dataclass
class SolutionAgent:
    harness: Harness
    script: str
    failures: list[Completed] = field(default_factory=list)
    """As in Harbor, what a script that fails has made is a result all the same."""

    def needs(self, skill: Installed | None) -> SandboxOptions:
        task, limits = self.harness.task, self.harness.sandboxes.limits
        return {
            "limits": replace(limits, seconds=task.config.solution.timeout_sec or limits.seconds),
            "network": authors_network(task.network, self.harness.settings),
            "env": task.variables.solution,
        }

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        task = self.harness.task
        folder = case.step.solution if case.step else task.solution
        # A wrong solution lies with the last step's, and follows the right ones of the steps before.
        script = self.script if folder == task.solution else SOLVE
        if folder is None or not (folder / script).is_file():
            missing = folder or task.path / (f"steps/{case.step.name}/solution" if case.step else "solution")
            raise InputError(f"{missing / script}: missing.")
        sandbox.write(place := f"/{folder.name}", runnable_tree(folder))
        if not (ran := sandbox.run(f"bash {place}/{shlex.quote(script)}")).ok:
            self.failures.append(ran)
        sandbox.remove([place])
        return Trace()


def run_solution(harness: Harness, archive: Path, script: str = SOLVE) -> Completed:
    """Stores its snapshot at `archive`, whether or not it succeeds. `script` is relative to solution/."""
    rollout = harness.roll_out(agent := SolutionAgent(harness, script), None, archive)
    return next(iter(agent.failures), rollout.error or rollout.trace.ended)
