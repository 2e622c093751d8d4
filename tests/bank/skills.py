"""Small skills to put in banks, and the commands that tests give a bank."""

import json
import subprocess
from pathlib import Path

from coevo.bank import add_skill
from coevo.bank.bank import Bank
from coevo.cli.output import Status
from coevo.files import File
from coevo.settings import Settings
from coevo.store import write_tree

SETTINGS = Settings(sandbox="bubblewrap", search=False)
DOUBLES = {
    "scripts/double.py": "def double(n):\n    return 2 * n\n",
    "tests/test_double.py": "from scripts.double import double\n\ndef test_it(): assert double(4) == 8\n",
}


def write_skill(parent, name, body="Do it.", description=None, files=()):
    text = f"---\nname: {name}\ndescription: {description or f'Does {name} jobs.'}\n---\n\n{body}\n"
    contents = {"SKILL.md": text, **dict(files)}
    write_tree(Path(parent, name), {path: File(content.encode()) for path, content in contents.items()})
    return Path(parent, name)


def add(bank, name, body="Do it.", **more):
    """Gives the admission."""
    bank = Bank.open(Path(bank), create=True)
    skill = write_skill(
        bank.path.with_name("skills") / str(abs(hash((body, repr(more))))), name, body, **more
    )
    return add_skill.add(bank, [skill], None, SETTINGS)[0]


def body_of(bank, name):
    """As an agent that loads the folder finds it."""
    return Path(bank, "skills", name, "SKILL.md").read_text().rpartition("---")[2].strip()


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    ran = subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True, check=True)
    return ran.stdout.decode(errors="replace")


class CommandError(Exception):
    """What a command printed in place of a result."""


def as_json(result):
    printed = json.loads(result.stdout)
    if result.exit_code in (Status.BAD_INPUT, Status.UNAVAILABLE):
        raise CommandError(printed["error"])
    return printed
