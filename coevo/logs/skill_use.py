"""Which skills an agent loads and runs. To list, search or write a SKILL.md is not to use it."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PureWindowsPath
from string import Template
from typing import Any

from coevo.files import Tree
from coevo.skill.candidate import SKILL_FILE

_LOADERS = ("skill", "activate_skill", "load_skill", "use_skill")
_READER = re.compile(r"(?:^|_)(?:read|view|open)", re.IGNORECASE)
_COMMANDS = ("command", "cmd", "keystrokes")
_PRINTERS = r"cat|sed(?!\s+-i)|head|tail|less|more|nl|bat|Get-Content"
_PRINTS = re.compile(rf"""(?:^|["'(]|\s-l?c\s)\s*(?:{_PRINTERS})\s([^>]*)""")
_PATH = re.compile(r"""[^\s"']+""")
_CD = re.compile(r"""\bcd\s+["']?([^\s"']+)""")
_NAME = re.compile(r"\w[\w. -]*")
_SCRIPTS = (".py", ".sh", ".js")
_LAUNCH = r"""(?:^|[;&|(`]|\b(?:do|then)\s)\s*
    (?:(?:\w+=\S*|env|time|exec|timeout\s+\S+|uv\s+run)\s+)*
    (?:(?:\S*/)?(?:python[\d.]*|bash|sh|node|source)\s+(?:-\w+\s+)*)?
    ["']?(?:[^\s=]*/)?(?:{})["']?(?=[\s;&|)`]|$)"""
_ASSIGNMENT = re.compile(r"""\b(\w+)=["']?([^\s"';]+)""")


def skills_loaded(tool: str, arguments: Mapping[str, Any]) -> list[str]:
    if tool.lower() in _LOADERS:
        return [str(arguments[key]) for key in ("skill", "name", "command") if arguments.get(key)][:1]
    if _READER.search(tool) or arguments.get("command") == "view":
        paths = [PureWindowsPath(text) for text in _texts(*arguments.values())]
    else:
        folder = str(arguments.get("workdir") or "")
        paths = [path for text in _texts(*map(arguments.get, _COMMANDS)) for path in _printed(text, folder)]
    return list(filter(_NAME.fullmatch, (path.parent.name for path in paths if path.name == SKILL_FILE)))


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


def _texts(*values: Any) -> list[str]:
    texts = (" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values)
    return [text for text in texts if SKILL_FILE in text]


def _printed(command: str, folder: str) -> Iterator[PureWindowsPath]:
    """As Windows paths, which take either slash."""
    for part in re.split(r"[;&|\n]", command):
        if moved := _CD.search(part):
            folder = moved[1]
        elif printed := _PRINTS.search(part):
            yield from (PureWindowsPath(folder, path.rstrip(")")) for path in _PATH.findall(printed[1]))
