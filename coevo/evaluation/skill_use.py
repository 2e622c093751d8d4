"""Whether an agent in fact opened its skill or memory, and ran its scripts, as far as its commands tell."""

import posixpath
from collections.abc import Sequence

from coevo.agent.actions import Run, Step
from coevo.agent.workspace import Observation
from coevo.evaluation.treatments import MEMORY, Treatment
from coevo.skill.script_use import ran_a_script

Log = Sequence[tuple[Step, Observation]]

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
    return ran_a_script(
        treatment.files, [(step.command, seen.text) for step, seen in log if isinstance(step, Run)]
    )
