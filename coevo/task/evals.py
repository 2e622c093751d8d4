"""A skill's evals/evals.json, read as cases."""

import json
import posixpath
from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from coevo.errors import InputError, explain
from coevo.files import File, Tree, subtree
from coevo.task.cases import MAX_CASES, checked, distinct
from coevo.task.model import TaskCase

FILE = "evals/evals.json"


class _Entry(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    id: str = ""
    name: str = ""
    prompt: str = Field(min_length=1, validation_alias=AliasChoices("prompt", "query"))
    expected_output: str = ""
    expectations: list[str] = Field([], validation_alias=AliasChoices("expectations", "assertions"))
    files: list[str] = []


def read_evals(files: Tree, place: object) -> list[TaskCase]:
    """`files` are a skill's or a task's, and `place` names their folder in errors."""
    if FILE not in files:
        return []
    file = f"{place}/{FILE}"
    try:
        document = json.loads(files[FILE].text)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not JSON ({error.msg}).") from error
    entries = document.get("evals") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InputError(f"{file}: it needs a list of cases under `evals`.")
    if len(entries) > MAX_CASES:
        raise InputError(f"{file}: over {MAX_CASES:,} cases, the limit for a skill.")
    return list(distinct(_case(entry, n, files, f"{file}, entry {n}") for n, entry in enumerate(entries, 1)))


def _case(written: Any, number: int, files: Tree, where: str) -> TaskCase:
    try:
        entry = _Entry.model_validate(written)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}.") from error
    inputs = dict(pair for path in entry.files for pair in _inputs(path, files, where))
    attached = f"\n\nAttached: {', '.join(entry.files)}" if inputs else ""
    expectations = checked(entry.expectations or [entry.expected_output], where)
    description = entry.expected_output if entry.expectations else ""
    name = entry.name or f"eval-{entry.id or number}"
    return TaskCase(name, "evals", entry.prompt + attached, expectations, description, inputs)


def _inputs(written: str, files: Tree, where: str) -> Iterator[tuple[str, File]]:
    path = posixpath.normpath(written)
    if path in files:
        yield path, files[path]
    elif folder := subtree(files, f"{path}/"):
        yield from ((f"{path}/{name}", file) for name, file in folder.items())
    else:
        raise InputError(f"{where}: its file {written} is not in the skill.")
