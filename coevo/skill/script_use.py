"""Whether an agent's commands ran one of a skill's scripts."""

import posixpath
import re
from collections.abc import Iterable
from string import Template

from coevo.files import Tree

_SCRIPTS = (".py", ".sh", ".js")
_LAUNCH = r"""(?:^|[;&|(`]|\b(?:do|then)\s)\s*
    (?:(?:\w+=\S*|env|time|exec|timeout\s+\S+|uv\s+run)\s+)*
    (?:(?:\S*/)?(?:python[\d.]*|bash|sh|node|source)\s+(?:-\w+\s+)*)?
    ["']?(?:[^\s=]*/)?(?:{})["']?(?=[\s;&|)`]|$)"""
_ASSIGNMENT = re.compile(r"""\b(\w+)=["']?([^\s"';]+)""")


def ran_a_script(skill: Tree, commands: Iterable[tuple[str, str]]) -> bool | None:
    """Each command comes with what it printed. None if the skill has no script."""
    scripts = [name for name, file in skill.items() if file.executable or name.endswith(_SCRIPTS)]
    if not scripts:
        return None
    names = "|".join(re.escape(posixpath.basename(name)) for name in scripts)
    launch = re.compile(_LAUNCH.format(names), re.MULTILINE | re.VERBOSE)
    not_found = re.compile(rf"(?:{names})'?: (?:\[Errno 2\] )?No such file")
    return any(launch.search(_expanded(command)) and not not_found.search(seen) for command, seen in commands)


def _expanded(command: str) -> str:
    """Agents often put a script's long path in a variable."""
    return Template(command.replace("\\\n", " ")).safe_substitute(dict(_ASSIGNMENT.findall(command)))
