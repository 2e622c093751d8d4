"""What a skill must be before it is tried: valid by the Agent Skills specification, and portable."""

import re
from collections.abc import Container, Iterator, Mapping
from itertools import count
from typing import Any

from coevo.skill.candidate import SKILL_FILE, Candidate, skill_dir_users
from coevo.store import FORMAT

MAX_NAME = 64

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MAX_DESCRIPTION = 1024
_MAX_COMPATIBILITY = 500
_TEXT_KEYS = ("license", "compatibility", "allowed-tools")
_MAX_LINES = 500
_SECTIONS = {
    "When not to use": re.compile(r"^#+ .*\bnot to use\b", re.IGNORECASE | re.MULTILINE),
    "Check the result": re.compile(r"^#+ .*\b(check|verif)", re.IGNORECASE | re.MULTILINE),
}
_ADVICE = "Instructions give the skill's files as `scripts/NAME`, and a script finds them from its own path."
_PATH_START = r"(?<![\w.}>/-])"
_INSTALL_PATH = re.compile(rf"{_PATH_START}/(skill|coevo)/|\.(claude|agents|codex|gemini)/skills/")


def slug(name: str, suffix: str = "") -> str:
    """The nearest name that is allowed."""
    words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))
    return (words[: MAX_NAME - len(suffix)].rstrip("-") or "skill") + suffix


def free_name(name: str, taken: Container[str]) -> str:
    """The first of NAME, NAME-2, NAME-3 and so on that is not taken."""
    names = (slug(name, f"-{number}" if number > 1 else "") for number in count(1))
    return next(each for each in names if each not in taken)


def violations(name: str, description: str) -> Iterator[str]:
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME:
        yield f"The name must be 1 to {MAX_NAME} of a-z, 0-9 and single inner hyphens."
    if not 0 < len(description) <= _MAX_DESCRIPTION:
        yield f"The description must have 1 to {_MAX_DESCRIPTION} characters."


def unportable(description: str, extras: Mapping[str, Any]) -> Iterator[str]:
    if re.search("[<>]", description):
        yield "some loaders refuse < and > in a description"
    if unknown := sorted(extras.keys() - {*_TEXT_KEYS, "metadata"}):
        yield f"some loaders refuse keys outside the specification: {', '.join(unknown)}"
    for key in _TEXT_KEYS:
        if not isinstance(extras.get(key, ""), str):
            yield f"some loaders refuse `{key}` unless it is text"
    if len(extras.get("compatibility", "")) > _MAX_COMPATIBILITY:
        yield f"some loaders refuse a `compatibility` of over {_MAX_COMPATIBILITY} characters"
    metadata = extras.get("metadata") or {}
    if not (isinstance(metadata, dict) and all(isinstance(value, str) for value in metadata.values())):
        yield "some loaders refuse `metadata` unless it is flat lines of `key: text`"


def faults(
    candidate: Candidate, workdir: str, start: Candidate | None = None, reply_format: int = FORMAT
) -> list[str]:
    """It may go on breaking those of coevo's own rules that `start`, which it was made from, broke."""
    excused = set(_own_rules(start, workdir, reply_format)) if start else set()
    found = (fault for fault in _own_rules(candidate, workdir, reply_format) if fault not in excused)
    return [*violations(candidate.card.name, candidate.card.description), *found]


def _own_rules(candidate: Candidate, workdir: str, reply_format: int) -> Iterator[str]:
    card = candidate.card
    if re.search(r"[<>]|---", card.description) or not card.description.isprintable():
        yield "The description may not hold <, >, --- or control characters: some loaders refuse them."
    if card.body.count("\n") >= _MAX_LINES:
        yield f"{SKILL_FILE} must stay well under {_MAX_LINES} lines. Move detail to references/."
    for heading, pattern in _SECTIONS.items():
        if not pattern.search(card.body):
            yield f"{SKILL_FILE} needs a section headed `## {heading}`."
    yield from (_paths_in_format_1 if reply_format == 1 else _paths)(candidate, workdir)


def _paths(candidate: Candidate, workdir: str) -> Iterator[str]:
    """Only instructions are searched for paths. Whether a script depends on one shows when it is run."""
    for name in skill_dir_users(candidate.sources()):
        yield f"{name} relies on $SKILL_DIR, which no agent sets. {_ADVICE}"
    in_workdir = re.compile(rf"{_PATH_START}(?<!~){re.escape(workdir)}(?![\w-]|\.\w)")
    for name, file in candidate.rewritten().files().items():
        if name == SKILL_FILE or (name.startswith("references/") and name.endswith(".md")):
            for path in dict.fromkeys(found[0] for found in _INSTALL_PATH.finditer(file.text)):
                yield f"{name} names the install path {path}. {_ADVICE}"
            if workdir != "/" and in_workdir.search(file.text):
                yield f"{name} names {workdir}, which its users will not have. Give relative paths."


def _paths_in_format_1(candidate: Candidate, workdir: str) -> Iterator[str]:
    """What was sent back then must be sent back in a replay, or the next reply answers nothing."""
    fixed_path = re.compile(rf"""["']{re.escape(workdir)}[/"']""")
    for name, file in candidate.rewritten().files().items():
        if found := _INSTALL_PATH.search(file.text):
            yield f"{name} names the install path {found[0]}."
        is_script = file.executable or name.endswith((".py", ".sh", ".js"))
        if is_script and workdir != "/" and fixed_path.search(file.text):
            yield f"{name} has the path {workdir} fixed in it. Take paths as arguments."
