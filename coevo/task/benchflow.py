"""BenchFlow's layout, in which task.md holds the settings and the instruction, put into Harbor's terms."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coevo.errors import InputError
from coevo.task.documents import split_frontmatter, validated
from coevo.task.instruction import as_instruction
from coevo_verifiers.oracle import SCRIPT

DOCUMENT = "task.md"

_HEADING = r"##[ \t]+(prompt|user-persona|(?:role|scene):[\w.-]+)[ \t]*$"
_SECTION = re.compile(f"^{_HEADING}", re.IGNORECASE | re.MULTILINE)
_ESCAPE = re.compile(rf"^\\(?={_HEADING})", re.IGNORECASE | re.MULTILINE)
_RUNS_THE_SCRIPT = re.compile(rf"((ba)?sh +)?(\./|/verifier/|/tests/)?{re.escape(SCRIPT)}")
_HARBORS_NAME = {"sandbox": "environment", "oracle": "solution"}


class _Strategy(BaseModel):
    type: str
    command: str = ""


class _Verifier(BaseModel):
    default_strategy: str | None = None
    strategies: dict[str, _Strategy] = {}


def read_task_document(file: Path) -> tuple[str, dict[str, Any]]:
    """The instruction, and the table that task.toml would hold."""
    table, body = split_frontmatter(file)
    _refuse_other_verifiers(file.parent / "verifier" / "verifier.md")
    for folder in ("verifier", "oracle"):
        if isinstance(table.get(folder), str) and Path(table.pop(folder)) != Path(folder):
            raise InputError(f"{file}: another folder for the {folder} is not supported. Name it {folder}/.")
    table = {_HARBORS_NAME.get(key, key): value for key, value in table.items()}
    if "image" in table and isinstance(environment := table.get("environment") or {}, dict):
        table["environment"] = {"docker_image": table["image"], **environment}
    if (
        isinstance(environment := table.get("environment"), dict)
        and environment.get("allow_internet") is False
    ):
        table["environment"] = {**environment, "network_mode": None}  # it writes out `public` all the same
    return _prompt(body, file), table


def _prompt(body: str, file: Path) -> str:
    *parts, prompt = _SECTION.split(body)
    others = [heading for heading in parts[1::2] if heading.lower() != "prompt"]
    others += [f"prompts/{path.name}" for path in sorted(file.parent.glob("prompts/*.md"))]
    if others:
        raise InputError(f"{file}: prompts for roles, scenes and users ({others[0]}) are not supported.")
    if len(parts) > 2:
        raise InputError(f"{file}: has `## prompt` more than once.")
    return as_instruction(_ESCAPE.sub("", prompt), file)


def _refuse_other_verifiers(file: Path) -> None:
    if not file.is_file():
        return
    verifier = validated(_Verifier, split_frontmatter(file)[0].get("verifier") or {}, file)
    chosen = verifier.strategies.get(verifier.default_strategy or next(iter(verifier.strategies), ""))
    if chosen and not (chosen.type == "script" and _RUNS_THE_SCRIPT.fullmatch(chosen.command.strip())):
        what = chosen.command or chosen.type
        raise InputError(f"{file}: verifiers other than {SCRIPT} ({what}) are not supported.")
