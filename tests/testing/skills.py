"""Skills as their authors save them, and a scripted model that chooses among them."""

import json
import re
import subprocess
from pathlib import Path

from tests import prose_task as prose
from tests.tiny_task import block

ADDS = "def add(a, b):\n    return a + b\n"
TESTS = "from add import add\ndef test_sum(): assert add(2, 2) == 4\ndef test_zero(): assert add(3, 0) == 3\n"


def entry(thing, *expectations):
    return {"prompt": prose.request(thing), "expectations": list(expectations or [prose.THANKS])}


def answering(folder, *rules, things=("desk", "sofa")):
    return prose.skill_folder(Path(folder), *rules, evals=[entry(thing) for thing in things])


def plain(folder, description="Adds numbers.", files=()):
    folder = Path(folder)
    header = f"---\nname: {folder.name}\ndescription: {description}\n---\nDo it.\n"
    return edit(folder, {"SKILL.md": header, **dict(files)})


def edit(folder, files):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(folder)


def replace_in(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def chooser(asked):
    """It loads the first skill whose description has a request's last word."""
    skills, _, requests = asked.texts[1].partition("# Requests")
    offered = re.findall(r"^> ([\w-]+): (.*)", skills, re.MULTILINE)
    choices = (
        f"{number}: {next((name for name, text in offered if word in text), 'none')}"
        for number, word in re.findall(r"^> (\d+)\. .*?(\w+)$", requests, re.MULTILINE)
    )
    return block("done", "\n".join(choices))


def commit(folder="."):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-q", "-m", "Save"]):
        subprocess.run([*git, *arguments], check=True)


def statuses(ran):
    """Of a command with --json, by kind and name."""
    parts = [part for skill in json.loads(ran.stdout)["skills"] for part in skill["parts"]]
    return {
        f"{part['kind']} {test['name']}": "tolerated" if test["tolerated"] else test["status"]
        for part in parts
        for test in part["tests"]
    }
