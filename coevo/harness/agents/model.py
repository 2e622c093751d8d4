"""coevo's own agent: a model with a shell, which has the request, the skill and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from coevo.agent.workspace import Workspace
from coevo.harness.case import Case
from coevo.harness.rollout import Trace
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.sandbox.base import Sandbox
from coevo.skill.candidate import Installed


@dataclass
class ModelAgent:
    setup: RoleSetup
    prompt: str
    """Tells it of the skill."""
    cursor: Cursor = Cursor(role="fresh_agent")
    """Where its next rollout begins. Each after the first is a new conversation."""

    def environment(self, skill: Installed) -> Mapping[str, str]:
        return skill.environment(for_old_replies=self.setup.client.format == 1)

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        loop = replace(self.setup, instruction=case.request).fresh_agent(start := self.cursor, sandbox)
        done = loop.work(Workspace(sandbox, self.setup.sandboxes.workdir), self.prompt, str)
        self.cursor, conversation = loop.cursor.next_conversation(), self.setup.client.journal.history(start)
        return Trace(conversation=conversation, steps=loop.log, last_seen=loop.last_seen, done=done)
