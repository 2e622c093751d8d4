"""coevo's own agent: a model with a shell, which has the request, the skill and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from coevo.agent.actions import Run
from coevo.agent.workspace import Workspace
from coevo.harness.case import Case
from coevo.harness.rollout import SandboxOptions, Trace
from coevo.models.reply import Cursor
from coevo.roles.fresh_agent import reply_in
from coevo.roles.setup import RoleSetup
from coevo.sandbox.base import Sandbox
from coevo.skill.candidate import Installed
from coevo.skill.script_use import ran_a_script


@dataclass
class ModelAgent:
    setup: RoleSetup
    prompt: str
    """Tells it of the skill."""
    cursor: Cursor = Cursor(role="fresh_agent")
    others: Sequence[Installed] = ()

    @property
    def label(self) -> str:
        return f"coevo {version('coevo')}"

    def needs(self, skill: Installed | None) -> SandboxOptions:
        env = skill.environment(for_old_replies=self.setup.client.format == 1) if skill else {}
        return {"env": env, "mounts": {other.path: other.folder for other in self.others}}

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        loop = replace(self.setup, instruction=case.request).fresh_agent(start := self.cursor, sandbox)
        done = loop.work(Workspace(sandbox, self.setup.sandboxes.workdir), self.prompt, str)
        self.cursor, conversation = loop.cursor.next_conversation(), self.setup.client.journal.history(start)
        commands = ((step.command, seen.text) for step, seen in loop.log if isinstance(step, Run))
        ran = ran_a_script(skill.candidate.files(), commands) if skill else None
        reply = reply_in(done) if done and loop.format > 1 else ""
        return Trace(
            conversation=conversation,
            steps=loop.log,
            last_seen=loop.last_seen,
            done=done,
            reply=reply,
            ran=ran,
        )
