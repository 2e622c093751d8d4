"""The cases in a skill's evals/evals.json, or else in its evaluations/*.json."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from coevo.case_files import CASES_FILE, EVALUATIONS, case_files
from coevo.errors import InputError, explain, file_errors, some
from coevo.files import MAX_TREE_FILES, File, Tree, subtree
from coevo.task.cases import MAX_CASES, checked, distinct
from coevo.task.documents import MAX_DOCUMENT_BYTES
from coevo.task.evals_entry import Entry, tests_triggering
from coevo.task.model import TaskCase

FILE = CASES_FILE
_LISTS = ("evals", "cases", "test_cases", "tests")
_ONE_ENTRY = {"prompt", "query", "question"}
_THE_SKILL_ITSELF = ("skill.md", "references", "scripts")


@dataclass(frozen=True)
class Evals:
    cases: tuple[TaskCase, ...] = ()
    triggers: tuple[Any, ...] = ()
    """As written: the entries that are no cases, since they test whether the skill is loaded."""
    warnings: tuple[str, ...] = ()


def read_evals(files: Tree, place: object) -> list[TaskCase]:
    """`files` are a skill's or a task's, and `place` names their folder in errors."""
    return list(examine_evals(files, place).cases)


def examine_evals(files: Tree, place: object) -> Evals:
    """With all that is written there and is not used."""
    names = case_files(files)
    read = [FILE] if FILE in names else names
    written = [(name, n, each) for name in read for n, each in enumerate(_entries(files, name, place), 1)]
    if len(written) > MAX_CASES:
        raise InputError(f"{place}/{read[-1]}: over {MAX_CASES:,} cases, the limit for a skill.")
    cases, triggers, unread, inputs = [], [], list[str](), _Inputs(files)
    for name, number, each in written:
        if tests_triggering(each):
            triggers.append(each)
            continue
        entry = _validated(each, where := f"{place}/{name}, entry {number}")
        title = entry.title(f"eval-{number}" if name == FILE else PurePosixPath(name).stem)
        cases.append(_case(entry, title, *inputs.of(entry, posixpath.dirname(name), where), where))
        unread += entry.unread
    found = {
        f"{EVALUATIONS} is not read, since {FILE} takes its place": len(read) < len(names),
        f"entries that are no cases, since they test whether the skill is loaded: {len(triggers)}": triggers,
        f"these keys of its cases are not read: {some(sorted({*unread}), most=10)}": unread,
        f"no case is given {some(sorted(inputs.withheld))}, which would show the skill or its cases": (
            inputs.withheld
        ),
    }
    warnings = tuple(f"{place}: {warning}." for warning, holds in found.items() if holds)
    return Evals(tuple(distinct(cases)), tuple(triggers), warnings)


def _entries(files: Tree, name: str, place: object) -> list[Any]:
    file = f"{place}/{name}"
    try:
        with file_errors(PurePosixPath(file)):
            document = json.loads(files[name].data, strict=False)
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not JSON ({error.msg}).") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{file}: it holds half a character, {error.object[error.start]!a}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file}: not JSON that can be read ({error}).") from error
    if isinstance(document, dict):
        lone = [document] if _ONE_ENTRY & document.keys() else None
        document = next((document[key] for key in _LISTS if key in document), lone)
    if not isinstance(document, list):
        raise InputError(f"{file}: it needs a list of cases under `evals`.")
    return document


def _validated(written: Any, where: str) -> Entry:
    try:
        entry = Entry.model_validate(written)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}.") from error
    if not entry.request:
        raise InputError(f"{where}: it needs a `prompt`, the request that an agent is given.")
    if len(entry.request) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{where}: its prompt is over {MAX_DOCUMENT_BYTES:,} characters. Move some to `files`."
        )
    if max(len(entry.files) + len(entry.input_files), len(entry.working_folder)) > MAX_TREE_FILES:
        raise InputError(f"{where}: over {MAX_TREE_FILES:,} files, the limit for a skill.")
    return entry


def _case(entry: Entry, name: str, inputs: Tree, attached: list[str], where: str) -> TaskCase:
    request = entry.request + (f"\n\nAttached: {', '.join(attached)}" if attached else "")
    own = checked(entry.wanted, where)
    expectations, description = (own, entry.described) if own else (checked([entry.described], where), "")
    return TaskCase(name, "evals", request, expectations, description, inputs, held_out=entry.held_out)


class _Inputs:
    """Finds the files that entries name. Neither the agent with no skill nor the judge may get the skill."""

    def __init__(self, files: Tree) -> None:
        self._files, self._cases = files, set(case_files(files))
        self._below = cache(lambda folder: subtree(files, f"{folder}/"))
        self.withheld: set[str] = set()

    def of(self, entry: Entry, beside: str, where: str) -> tuple[Tree, list[str]]:
        """By their paths in the working folder, and the paths that the request does not yet speak of."""
        inputs, attached = dict[str, File](), []
        for path, source in entry.working_folder.items():
            inputs |= dict(self._found(_inside(source, where), _inside(path, where), beside, where))
        placed = set(entry.working_folder.values())
        for file in (file for file in (*entry.files, *entry.input_files) if file.path not in placed):
            path = _inside(file.path, where)
            written = None if file.content is None else {path: File(file.content.encode())}
            if found := written or dict(self._found(path, path, beside, where)):
                inputs |= found
                attached.append(path)
        if both := inputs.keys() & {str(above) for path in inputs for above in PurePosixPath(path).parents}:
            raise InputError(f"{where}: it has {min(both)} as a file and as a folder.")
        return inputs, list(dict.fromkeys(attached))

    def _found(self, source: str, path: str, beside: str, where: str) -> Iterator[tuple[str, File]]:
        """`source` is from the skill's folder, or else from the one that holds the cases."""
        for root in (source, f"{beside}/{source}", f"{beside}/files/{source}"):
            if ends := [""] if root in self._files else [f"/{name}" for name in self._below(root)]:
                break
        else:
            raise InputError(f"{where}: its file {source} is missing. Put it in {beside}/, or mend the path.")
        for end in ends:
            if root + end in self._cases or root.partition("/")[0].lower() in _THE_SKILL_ITSELF:
                self.withheld.add(root + end)
            else:
                yield path + end, self._files[root + end]


def _inside(written: str, where: str) -> str:
    path = posixpath.normpath(written.strip().replace("\\", "/"))
    if PureWindowsPath(path).anchor or path.partition("/")[0] in ("..", "~"):
        raise InputError(f"{where}: its file {written} lies outside the skill. Put a copy in evals/files/.")
    if path == "." or "\0" in path:
        raise InputError(f"{where}: {written!r} names no file.")
    return path
