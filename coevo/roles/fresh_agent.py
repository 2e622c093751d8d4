"""A fresh agent does the task with the skill and nothing else, as a user's agent would."""

from coevo.agent.actions import Run, fields
from coevo.agent.desk import Desk
from coevo.models.reply import Place
from coevo.roles.stage import Stage
from coevo.roles.templates import render
from coevo.sandbox.base import Sandbox


def attempt(stage: Stage, place: Place, sandbox: Sandbox, skill_dir: str, skill_md: str) -> tuple[str, Place]:
    """Work in `sandbox`, where the skill is installed. Gives an account of what the agent did."""
    workdir = stage.workshop.workdir
    agent = stage.fresh_agent(place.next_conversation(), sandbox)
    prompt = render("fresh_agent/start.md", skill_dir=skill_dir, skill_md=skill_md)
    said = agent.work(Desk(sandbox, workdir), prompt, lambda done: fields(done, ("summary",)))
    steps = [(step.command if isinstance(step, Run) else "", seen.text) for step, seen in agent.log]
    return render("fresh_agent/account.md", steps=steps, said=said), agent.place
