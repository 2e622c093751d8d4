"""What a skill must be before it is tried: valid by the Agent Skills specification, and portable."""

import re
from collections.abc import Iterator

from coevo.skill import spec
from coevo.skill.candidate import SKILL_FILE, Candidate

_MAX_LINES = 500
_SECTIONS = {
    "When not to use": re.compile(r"^#+ .*\bnot to use\b", re.IGNORECASE | re.MULTILINE),
    "Check the result": re.compile(r"^#+ .*\b(check|verif)", re.IGNORECASE | re.MULTILINE),
}
_INSTALL_PATH = re.compile(r"(?<![\w.}>/-])/(skill|coevo)/|\.(claude|agents|codex|gemini)/skills/")


def faults(candidate: Candidate, workdir: str) -> Iterator[str]:
    card = candidate.card
    yield from spec.violations(card.name, card.description)
    if re.search(r"[<>]|---", card.description) or not card.description.isprintable():
        yield "The description may not hold <, >, --- or control characters: some loaders refuse them."
    if candidate.files()[SKILL_FILE].text.count("\n") >= _MAX_LINES:
        yield f"{SKILL_FILE} must stay well under {_MAX_LINES} lines. Move detail to references/."
    for heading, pattern in _SECTIONS.items():
        if not pattern.search(card.body):
            yield f"{SKILL_FILE} needs a section headed `## {heading}`."
    fixed_path = re.compile(rf"""["']{re.escape(workdir)}[/"']""")
    for name, file in candidate.files().items():
        if found := _INSTALL_PATH.search(file.text):
            yield f"{name} names the install path {found[0]}. Find files from the script, or from $SKILL_DIR."
        is_script = file.executable or name.endswith((".py", ".sh", ".js"))
        if is_script and workdir != "/" and fixed_path.search(file.text):
            yield f"{name} has the path {workdir} fixed in it. Take paths as arguments."
