"""The fresh agent that a name stands for."""

from coevo.harness.agents.model import ModelAgent
from coevo.harness.rollout import FreshAgent
from coevo.models.reply import Cursor
from coevo.programs import find_program
from coevo.roles.setup import RoleSetup
from coevo.settings import AgentName


def fresh_agent(name: AgentName, setup: RoleSetup, cursor: Cursor, coevo_prompt: str) -> FreshAgent:
    """Only coevo's own agent is told of the skill. Raises if a real agent's program cannot be used."""
    if name == "coevo":
        return ModelAgent(setup, coevo_prompt, cursor)
    # Late, since the readers of logs are slow to import.
    from coevo.harness.agents.claude_code import ClaudeCodeAgent
    from coevo.harness.agents.codex import CodexAgent

    return {"claude-code": ClaudeCodeAgent, "codex": CodexAgent}[name](find_program(name), setup, cursor)
