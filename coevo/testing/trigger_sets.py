"""Trigger sets: requests that should load a skill, and requests that should not.

Their files have no usual name, so they are known by what they hold.
"""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from coevo.case_files import CASES_FILE, EVALS
from coevo.errors import InputError, explain
from coevo.files import Tree
from coevo.task.cases import MAX_CASES

Requests = dict[str, bool]
"""Whether each should load the skill."""

_SHOULD, _SHOULD_NOT = "should_trigger", "should_not_trigger"
_FOLDERS = (".", "evals", "eval", "tests", "evals/trigger", "evals/triggers")
_LISTS = ("evals", "queries", "cases", "tests", "triggers", "trigger_evals")


class _Entry(BaseModel, str_strip_whitespace=True):
    query: str = Field(min_length=1, validation_alias=AliasChoices("query", "prompt", "question", "input"))
    should_trigger: bool


def trigger_files(files: Tree) -> list[str]:
    placed = (
        name for name in files if name.endswith(".json") and str(PurePosixPath(name).parent) in _FOLDERS
    )
    return sorted(name for name in placed if f'"{_SHOULD}"' in files[name].text)


def unread_files(files: Tree) -> list[str]:
    """Those that are named like a trigger set, and are none."""
    named = (name for name in files if str(PurePosixPath(name).parent) == EVALS[:-1] and "trigger" in name)
    return sorted({*named} - {*trigger_files(files)})


def read_triggers(files: Tree, place: object) -> Requests:
    """`place` names the skill's folder in errors."""
    found: Requests = {}
    for name in trigger_files(files):
        for where, entry in _entries(files, name, f"{place}/{name}"):
            if found.setdefault(entry.query, entry.should_trigger) != entry.should_trigger:
                raise InputError(f"{where}: an earlier entry has the same query, and says the opposite.")
            if len(found) > MAX_CASES:
                raise InputError(f"{place}/{name}: over {MAX_CASES:,} queries, the limit for a skill.")
    return found


def _entries(files: Tree, name: str, file: str) -> Iterator[tuple[str, _Entry]]:
    try:
        document = json.loads(files[name].text)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file}: not JSON that can be read ({error}).") from error
    entries = _listed(document)
    if entries is None and name != CASES_FILE and not _holds_results(document):
        raise InputError(f'{file}: it needs a list of entries, each with "query" and "{_SHOULD}".')
    for number, written in enumerate(entries or (), start=1):
        if name == CASES_FILE and not (isinstance(written, dict) and _SHOULD in written):
            continue
        try:
            yield f"{file}, entry {number}", _Entry.model_validate(written)
        except ValidationError as error:
            raise InputError(f"{file}, entry {number}: {explain(error)}.") from error


def _listed(document: Any) -> list[Any] | None:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if isinstance(document.get(_SHOULD), list) and isinstance(document.get(_SHOULD_NOT, []), list):
        return [
            {**(entry if isinstance(entry, dict) else {"query": entry}), _SHOULD: key == _SHOULD}
            for key in (_SHOULD, _SHOULD_NOT)
            for entry in document.get(key, [])
        ]
    return next((document[key] for key in _LISTS if isinstance(document.get(key), list)), None)


def _holds_results(document: Any) -> bool:
    """As skill-creator writes them."""
    return isinstance(document, dict) and ("results" in document or "history" in document)
