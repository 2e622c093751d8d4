"""What a skill must be before it is tried: valid by the Agent Skills specification, and portable."""

import re
from collections.abc import Iterator

from coevo.skill import skill_dir, spec
from coevo.skill.candidate import SKILL_FILE, Candidate
from coevo.store import FORMAT

_MAX_LINES = 500
_SECTIONS = {
    "When not to use": re.compile(r"^#+ .*\bnot to use\b", re.IGNORECASE | re.MULTILINE),
    "Check the result": re.compile(r"^#+ .*\b(check|verif)", re.IGNORECASE | re.MULTILINE),
}
_PATH_START = r"(?<![\w.}>/-])"
_INSTALL_PATH = re.compile(rf"{_PATH_START}/(skill|coevo)/|\.(claude|agents|codex|gemini)/skills/")


def faults(
    candidate: Candidate, workdir: str, start: Candidate | None = None, reply_format: int = FORMAT
) -> list[str]:
    """It may go on breaking those of coevo's own rules that `start`, which it was made from, broke."""
    excused = set(_own_rules(start, workdir, reply_format)) if start else set()
    found = (fault for fault in _own_rules(candidate, workdir, reply_format) if fault not in excused)
    return [*spec.violations(candidate.card.name, candidate.card.description), *found]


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
    advice = (
        "Instructions give the skill's files as `scripts/NAME`, and a script finds them from its own path."
    )
    for name in skill_dir.users(candidate.sources()):
        yield f"{name} relies on $SKILL_DIR, which no agent sets. {advice}"
    in_workdir = re.compile(rf"{_PATH_START}(?<!~){re.escape(workdir)}(?![\w-]|\.\w)")
    for name, file in candidate.rewritten().files().items():
        if name == SKILL_FILE or (name.startswith("references/") and name.endswith(".md")):
            for path in dict.fromkeys(found[0] for found in _INSTALL_PATH.finditer(file.text)):
                yield f"{name} names the install path {path}. {advice}"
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
