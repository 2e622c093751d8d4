"""The fresh agent that a name stands for."""

from coevo.errors import UnavailableError
from coevo.harness.agents.model import ModelAgent
from coevo.harness.rollout import FreshAgent
from coevo.models.reply import Cursor
from coevo.roles.setup import RoleSetup
from coevo.settings import AgentName


def fresh_agent(name: AgentName, setup: RoleSetup, cursor: Cursor, coevo_prompt: str) -> FreshAgent:
    """Only coevo's own agent is told of the skill. Raises if a real agent's program is missing."""
    if name == "coevo":
        return ModelAgent(setup, coevo_prompt, cursor)
    raise UnavailableError(f"{name} cannot work in a sandbox.")
