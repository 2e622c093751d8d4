"""Which skills an agent loads. To list, search or write a SKILL.md is not to use it."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from coevo.skill.candidate import SKILL_FILE

_LOADERS = ("skill", "activate_skill", "load_skill", "use_skill")
_READER = re.compile(r"(?:^|_)(?:read|view|open)", re.IGNORECASE)
_COMMANDS = ("command", "cmd", "keystrokes")
_PRINTERS = r"cat|sed(?!\s+-i)|head|tail|less|more|nl|bat|Get-Content"
_PRINTS = re.compile(rf"""(?:^|["'(]|\s-l?c\s)\s*(?:{_PRINTERS})\s([^>]*)""")
_PATH = re.compile(r"""[^\s"']+""")
_CD = re.compile(r"""\bcd\s+["']?([^\s"']+)""")
_NAME = re.compile(r"\w[\w. -]*")


def skills_loaded(tool: str, arguments: Mapping[str, Any]) -> list[str]:
    if tool.lower() in _LOADERS:
        return [str(arguments[key]) for key in ("skill", "name", "command") if arguments.get(key)][:1]
    if _READER.search(tool) or arguments.get("command") == "view":
        paths = [PureWindowsPath(text) for text in _texts(*arguments.values())]
    else:
        folder = str(arguments.get("workdir") or "")
        paths = [path for text in _texts(*map(arguments.get, _COMMANDS)) for path in _printed(text, folder)]
    return list(filter(_NAME.fullmatch, (path.parent.name for path in paths if path.name == SKILL_FILE)))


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
