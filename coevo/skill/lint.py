"""What in a SKILL.md may surprise whoever installs it."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from coevo.skill.load import Skill

_AT_LOAD = re.compile(r"(?<!\S)!`([^`]+)`|```!\s*(.*?)```", re.DOTALL)
"""Claude Code does not parse Markdown for these, so it runs those in a code block too."""
_FILE = re.compile(r"(?![/~])[^:$<>{}\[\]*]+\.\w+")
_OWN_FILE = re.compile(
    r"(?:(?<![^\s\"'(=])(?:\./)?|(?:SKILL_DIR\}?|\{baseDir\})/)((?:scripts|references|assets)/[\w./-]+\.\w+)(?![\w/*-])"
)
"""In the folders that the specification names. Any other path is likelier one of the user's project."""
_ILLUSTRATION = re.compile(r"\bexamples?\**:|\bfor example\b|\be\.g\.", re.IGNORECASE)


def warnings(skill: Skill, place: Path) -> Iterator[str]:
    """`place` is its folder or zip."""
    for found in _AT_LOAD.finditer(skill.body):
        command = " ".join((found[1] or found[2]).split())
        yield f"Claude Code runs this command when it loads the skill: {command}"
    for path in dict.fromkeys(map(posixpath.normpath, _references(skill))):
        if path in skill.files or any(name.startswith(f"{path}/") for name in skill.files):
            continue
        if not os.path.exists(place / path):  # noqa: PTH110 (takes any text)
            yield f"it refers to {path}, which does not exist"
        elif not path.startswith("../"):
            yield f"it refers to {path}, which is ignored, and so is no part of the skill"


def _references(skill: Skill) -> Iterator[str]:
    for block in MarkdownIt().parse(skill.body):
        for token in block.children or [block]:
            if token.type in ("link_open", "image"):
                target = str(token.attrGet("href") or token.attrGet("src") or "")
                if _FILE.fullmatch(path := unquote(re.split("[#?]", target)[0])):
                    yield path
            elif not (block.children and _ILLUSTRATION.search(block.content)):
                yield from _OWN_FILE.findall(token.content)
