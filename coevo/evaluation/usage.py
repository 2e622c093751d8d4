"""Whether an agent in fact opened its aid and ran its scripts, as far as its commands tell."""

import posixpath
import re
from collections.abc import Sequence

from coevo.agent.actions import Run, Step
from coevo.agent.desk import Observation
from coevo.evaluation.aids import Aid, SkillAid

Log = Sequence[tuple[Step, Observation]]

_SCRIPTS = (".py", ".sh", ".js")
_LAUNCH = r"""(?:^|[;&|(`]|\b(?:do|then)\s)\s*
    (?:(?:\w+=\S*|env|time|exec|timeout\s+\S+|uv\s+run)\s+)*
    (?:(?:\S*/)?(?:python[\d.]*|bash|sh|node|source)\s+(?:-\w+\s+)*)?
    ["']?(?:[^\s=]*/)?(?:{})["']?(?=[\s;&|)`]|$)"""


def opened(aid: Aid, log: Log, prompt: str) -> bool:
    """A command printed a line of it that the agent had not been told."""
    texts = [aid.body] if isinstance(aid, SkillAid) else [file.text for file in aid.files.values()]
    lines = {line.strip() for text in texts for line in text.splitlines() if line.strip()}
    telling = sorted((line for line in lines if line not in prompt), key=len, reverse=True)
    # A short line, such as a fence or a common heading, could come from anywhere.
    telling = [line for line in telling if len(line) >= min(16, len(telling[0]))]
    printed = "\n".join(seen.text for step, seen in log if isinstance(step, Run))
    named = any(isinstance(step, Run) and posixpath.basename(aid.place) in step.command for step, _ in log)
    return (named or isinstance(aid, SkillAid)) and any(line in printed for line in telling)


def ran(aid: Aid, log: Log) -> bool | None:
    """A command started one of its scripts. None if it has none."""
    names = [
        posixpath.basename(n) for n, file in aid.files.items() if file.executable or n.endswith(_SCRIPTS)
    ]
    if not names:
        return None
    launch = re.compile(_LAUNCH.format("|".join(map(re.escape, names))), re.MULTILINE | re.VERBOSE)
    return any(isinstance(step, Run) and launch.search(step.command.replace("\\\n", " ")) for step, _ in log)
