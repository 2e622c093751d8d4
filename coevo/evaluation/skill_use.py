"""Whether an agent in fact opened its skill or memory, and ran its scripts, as far as its commands tell."""

import posixpath
import re
from collections.abc import Sequence
from string import Template

from coevo.agent.actions import Run, Step
from coevo.agent.workspace import Observation
from coevo.evaluation.treatments import MEMORY, Treatment

Log = Sequence[tuple[Step, Observation]]

_SCRIPTS = (".py", ".sh", ".js")
_LAUNCH = r"""(?:^|[;&|(`]|\b(?:do|then)\s)\s*
    (?:(?:\w+=\S*|env|time|exec|timeout\s+\S+|uv\s+run)\s+)*
    (?:(?:\S*/)?(?:python[\d.]*|bash|sh|node|source)\s+(?:-\w+\s+)*)?
    ["']?(?:[^\s=]*/)?(?:{})["']?(?=[\s;&|)`]|$)"""
_ASSIGNMENT = re.compile(r"""\b(\w+)=["']?([^\s"';]+)""")
_TELLING_LENGTH = 16
"""A shorter line, such as a fence or a common heading, could come from anywhere."""


def opened(treatment: Treatment, log: Log, prompt: str) -> bool:
    """A command printed a line of it that the agent had not been told, or it came preloaded."""
    if treatment.preloaded:
        return True
    runs = [(step.command, seen.text) for step, seen in log if isinstance(step, Run)]
    if (text := treatment.body) is None:  # a record also holds what looking at the inputs prints
        text = "\n".join(file.text for file in treatment.files.values())
        runs = [(command, seen) for command, seen in runs if posixpath.basename(MEMORY) in command]
    lines = {line for line in map(str.strip, text.splitlines()) if line not in prompt}
    shortest = min(_TELLING_LENGTH, max(map(len, lines), default=0))
    printed = "\n".join(seen for _, seen in runs)
    return any(line in printed for line in lines if len(line) >= shortest)


def ran(treatment: Treatment, log: Log) -> bool | None:
    """A command started one of its scripts. None if it has none."""
    scripts = [name for name, file in treatment.files.items() if file.executable or name.endswith(_SCRIPTS)]
    if not scripts:
        return None
    names = "|".join(re.escape(posixpath.basename(name)) for name in scripts)
    launch = re.compile(_LAUNCH.format(names), re.MULTILINE | re.VERBOSE)
    return any(launch.search(_expanded(step.command)) for step, _ in log if isinstance(step, Run))


def _expanded(command: str) -> str:
    """Agents often put a script's long path in a variable."""
    return Template(command.replace("\\\n", " ")).safe_substitute(dict(_ASSIGNMENT.findall(command)))
