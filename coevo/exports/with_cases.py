"""A run's cases, written as its skill's evals/evals.json, so that each stands without the task."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from coevo.case_files import CASES_FILE, EVALS
from coevo.errors import InputError, some
from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, MIB, File, Tree, digest, read_tree, walk
from coevo.runs.find_skills import FoundSkill
from coevo.runs.folder import RunFolder
from coevo.runs.frozen import run_of
from coevo.runs.run_cases import as_listed, as_written, given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.sandbox.hosts.policy import RESPONSES
from coevo.skill.files import NEVER
from coevo.store import temporary_folder
from coevo.task.cases import ANY_RESULT, OWN
from coevo.task.copy_visible import copy_environment
from coevo.task.evals import examine_evals, read_evals
from coevo.task.model import Task, TaskCase
from coevo_verifiers.file_types import printable

_INPUTS = f"{EVALS}inputs"
_MISREAD = re.compile(r"\\|^(~/|~$|.:|\s)|\s$|(^|/)skill\.md$", re.IGNORECASE)
"""What would be read back as another path, or taken by a loader for another skill."""
_TOO_LARGE = (
    f"over {MAX_TREE_BYTES // MIB} MiB or {MAX_TREE_FILES:,} files and folders, the limit for a skill"
)


def why_no_cases(skill: FoundSkill) -> str | None:
    if (run := run_of(skill.path)) is None or skill.path.resolve().parent != run.frozen:
        return "it is not the latest skill in a run's folder, where they are kept"
    return None if run.cases().cases else "its run had none"


def carrying_cases(skill: FoundSkill, task: Task) -> tuple[FoundSkill, list[str]]:
    """With a sentence for each thing that the file cannot carry. The file has those too."""
    run, frozen = run_of(skill.path), skill.frozen
    assert run is not None
    task = task.given((), [each.words for each in frozen.manifest.summary.feedback])
    cases, own = _latest_cases(run, task), _own_inputs(task)
    carried = [case for case in cases if case.source != "instance"]
    left_out = [
        f"{what}, from the cases of {skill.name}." for what in _left_out(cases, own, task, frozen.suite)
    ]
    files, entries = dict(frozen.files), []
    for number, case in enumerate(carried, start=1):
        name = frozen.manifest.task.name if case.source == "task" else case.name
        alone = replace(case, name=name, request=case.request or task.instruction)
        entries.append(_entry(number, alone, _places(case, own, files)))
    if (responses := run.info().settings.responses or run.responses).is_dir():
        files |= {f"{EVALS}{RESPONSES}/{name}": file for name, file in read_tree(responses).items()}
    added = {name: file for name, file in files.items() if name not in frozen.files}
    with suppress(InputError):  # the run went without a file that it could not read
        entries += examine_evals(frozen.files, skill.name).triggers
    document = {"skill_name": skill.name, "evals": entries, "left_out": left_out}
    added[CASES_FILE] = File(
        f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode(errors="replace")
    )
    frozen = frozen.with_files(added)
    folders = {above for name in frozen.files for above in PurePosixPath(name).parents[:-1]}
    _require_small(task, len(frozen.files) + len(folders), sum(len(f.data) for f in frozen.files.values()))
    read_evals(frozen.files, skill.name)  # with the general ones, a case may have too many expectations
    return replace(skill, frozen=frozen), left_out


def _latest_cases(run: RunFolder, task: Task) -> list[TaskCase]:
    share, listed = run.info().settings.held_out, run.cases()
    written = list(as_written(run, task, given_cases(task, PriorWork.of(run), share), share))
    if missing := sorted({case.name for case in listed.cases} - {case.name for case in written}):
        raise InputError(
            f"{task.path}: lacks cases that the run had: {some(missing)}. Name the run's own task."
        )
    return as_listed(listed, written)


def _own_inputs(task: Task) -> Tree:
    if task.environment.dockerfile:
        raise InputError(
            f"{task.path}: its inputs are built by a Dockerfile, which {CASES_FILE} cannot carry."
        )
    paths = walk(folder) if (folder := task.environment.folder) else ()
    sizes = [path.lstat().st_size for path in paths if ".git" not in path.parts]
    _require_small(task, len(sizes), sum(sizes))
    with temporary_folder() as copy:
        copy_environment(copy, task)
        if task.repository:
            shutil.rmtree(copy / task.repository.place / ".git")
        return read_tree(copy)


def _require_small(task: Task, files: int, size: int) -> None:
    if files > MAX_TREE_FILES or size > MAX_TREE_BYTES:
        raise InputError(
            f"{task.path}: with its inputs, the skill would be {_TOO_LARGE}. Leave out --with-cases."
        )


def _places(case: TaskCase, own: Tree, files: dict[str, File]) -> dict[str, str]:
    """Where in the skill each input is. One that its evals/ lacks is put among its `files`."""
    inputs = case.inputs if case.source == "example" and case.inputs else {**own, **case.inputs}
    stored = {(Path(name).name, file.data): name for name, file in files.items() if name.startswith(EVALS)}
    places = {}
    for path in filter(_can_be_carried, sorted(inputs)):
        if (place := stored.get((Path(path).name, inputs[path].data))) in (None, CASES_FILE):
            place = f"{_INPUTS}/{case.name if path in case.inputs else OWN}/{path}"
            place = f"{_INPUTS}/{digest(inputs[path].data)[:8]}/{path}" if place in files else place
            files[place] = inputs[path]
        places[path] = str(place)
    return places


def _entry(number: int, case: TaskCase, places: dict[str, str]) -> dict[str, Any]:
    return {
        "id": number,
        "name": case.name,
        "prompt": case.request,
        "expected_output": case.description,
        "expectations": case.expectations or (ANY_RESULT,),
        "files": list(dict.fromkeys(places.values())),
        "working_folder": places,
        "held_out": case.held_out,
    }


def _can_be_carried(path: str) -> bool:
    return path.isprintable() and NEVER.isdisjoint(path.split("/")) and not _MISREAD.search(path)


def _left_out(cases: Sequence[TaskCase], own: Tree, task: Task, suite: Tree) -> Iterator[str]:
    carried = [case for case in cases if case.source != "instance"]
    paths = {path for inputs in (own, *(case.inputs for case in carried)) for path in inputs}
    tops = {"".join(path.partition(".git/")[:2]) for path in paths if not _can_be_carried(path)}
    named = {
        "the hidden instances {}": [case.name for case in cases if case.source == "instance"],
        "the pytest files of {}": [case.name for case in carried if case.tests],
        "the expected files of {}": [case.name for case in carried if case.expected or case.good],
        "the examples {}, which only code checks": [example.name for example in task.examples],
        "the inputs {}, which a skill cannot hold": sorted(map(printable, tops)),
    }
    yield from (text.format(some(names)) for text, names in named.items() if names)
    environment = task.environment
    parts = {
        "the suite, which stays in the evidence": suite,
        "the task's hidden tests": task.hidden_tests,
        "the repository's history": task.repository,
        "the task's samples of style": task.sample,
        "the task's services, steps and MCP servers": environment.services
        or task.steps
        or task.config.environment.mcp_servers,
        "the task's Python packages": task.requirements,
        "the task's image and working folder": environment.image or environment.workdir,
    }
    yield from (text for text, part in parts.items() if part)
