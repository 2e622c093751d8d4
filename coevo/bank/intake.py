"""Making a version of a skill that lies in a folder, a zip or a run."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from coevo.bank.git import is_storable
from coevo.bank.records import How
from coevo.bank.version import Version, portable
from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, Tree, read_tree, walk
from coevo.runs import find_frozen, privacy
from coevo.runs.frozen import INPUTS, examine, is_frozen, task_of
from coevo.secrets import key_file
from coevo.skill import spec
from coevo.skill.load import load_skill
from coevo.store import write_tree
from coevo.task.copy_visible import write_inputs
from coevo.task.load import load_task
from coevo.task.model import Task


def read(path: Path, task: Path | None = None) -> Version:
    """Evidence that no longer holds is left out, so an edited skill comes as a plain one."""
    skill = load_skill(path)
    if is_frozen(path) and not examine(path)[1]:
        found = find_frozen.find_one(path, allow_unpassed=True)
        if not (summary := found.frozen.manifest.summary).passed:
            raise InputError(f"{path} is {summary.outcome}: {summary.reason}. A bank takes only what passed.")
        return of_frozen(found, "added", task or task_of(path))
    if not re.search("[a-z0-9]", skill.name.lower()):  # all such would be taken for one skill
        raise InputError(f"{path}: its name, {skill.name}, has none of a-z and 0-9. Give it one that has.")
    if problem := key_file(skill.files):
        raise InputError(f"{path}: {problem}, and a bank forgets nothing. Move it out, or git-ignore it.")
    if problem := next(spec.violations(skill.slug, skill.description), None):
        raise InputError(f"{path}: {problem}")
    return Version.of(portable(skill, skill.slug), "added")


def of_frozen(found: find_frozen.Found, how: How, task: Path | None, name: str | None = None) -> Version:
    """The task's inputs go into the evidence, so that every later version can be tried on them."""
    frozen = privacy.screened(replace(found, frozen=found.frozen.amended(name or found.name))).frozen
    with tempfile.TemporaryDirectory(prefix="coevo-") as scratch:
        evidence = Path(scratch, "evidence")
        if task and task.exists() and (inputs := _inputs(load_task(task), Path(scratch, INPUTS))):
            write_tree(evidence / INPUTS, inputs)
            privacy.refuse_secrets(found, evidence / INPUTS, task)
        frozen.write_evidence(evidence)
        manifest = frozen.manifest
        facts = {"tasks": (manifest.task.key,), "oracle_calls": manifest.summary.lineage_oracle_calls}
        return Version.of(frozen.files, how, read_tree(evidence), **facts)


def _inputs(task: Task, folder: Path) -> Tree:
    """Empty if a bank cannot hold them."""
    folders = filter(None, (task.environment.folder, task.examples_folder))
    sizes = [path.lstat().st_size for folder in folders for path in walk(folder)]
    if len(sizes) > MAX_TREE_FILES or sum(sizes) > MAX_TREE_BYTES:
        return {}
    write_inputs(folder, task)
    files = read_tree(folder)
    return files if all(map(is_storable, files)) else {}
