"""A rollout of a real agent on the tiny task, and replies that use its tools."""

import re
from pathlib import Path

from coevo.files import File
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.harness import Harness
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.skill.candidate import Candidate, Card, Installed
from coevo.task.load import load_task
from tests import tiny_task
from tests.scripted_model import calls

FITS = "Adds up a list of amounts: use it for totals."
BODY = "Run `python3 scripts/add.py numbers.txt total.txt`."


def installed(folder, name="add-amounts", description=FITS):
    card = Card(name=name, description=description, body=BODY, command=None)
    candidate = Candidate(card, {"scripts/add.py": File(tiny_task.script().encode())})
    return Installed.write(candidate, Path(folder, name))


def roll_out(name, settings, folder, skill, others=()):
    """A second call with the same folder resumes."""
    folder = Path(folder)
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    harness = Harness(load_task(tiny_task.make_task(folder / "task")), settings, folder / "scratch")
    agent = fresh_agent(name, harness.role_setup(Client(settings, folder)), Cursor(role="fresh_agent"), "")
    agent.others = others
    return harness.roll_out(agent, skill, folder / "result.tar")


def _is_claude_code(request):
    return any(tool["function"]["name"] == "Skill" for tool in request.body["tools"])


def shell(command):
    return lambda request: (
        calls(Bash={"command": command, "description": "Do it"})
        if _is_claude_code(request)
        else calls(exec_command={"cmd": command, "yield_time_ms": 30_000})
    )


def load_what_fits(request):
    """It knows only what the agent tells it."""
    if not (listed := re.search(rf"([\w-]+): {FITS}", "\n".join(request.texts))):
        return shell("echo 47 > total.txt")(request)
    if _is_claude_code(request):
        return calls(Skill={"skill": listed[1]})
    return shell(f"cat ~/.agents/skills/{listed[1]}/SKILL.md")(request)


def follow_it(request):
    if BODY not in request.prompt:
        return "I added them up."
    return shell("python3 ~/.[ac]*/skills/add-amounts/scripts/add.py numbers.txt total.txt")(request)


USES_THE_SKILL = [load_what_fits, follow_it, "The total is written."]
