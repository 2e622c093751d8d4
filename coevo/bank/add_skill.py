"""Adding skills to a bank: from a folder or a zip, or from a run that has just passed."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from coevo.bank.bank import Bank
from coevo.bank.case_trial import CaseTrials
from coevo.bank.find_skill import Finder
from coevo.bank.gate import Offer, admit
from coevo.bank.git import batched, is_storable
from coevo.bank.records import SKILLS, How
from coevo.bank.version import Version, portable
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, Tree, read_tree, walk
from coevo.runs import privacy
from coevo.runs.find_skills import FoundSkill, read_frozen
from coevo.runs.folder import RunFolder
from coevo.runs.frozen import INPUTS, Frozen, examine, is_frozen, task_of
from coevo.runs.records import Admission, Result, SkillReference, TaskReference
from coevo.runs.starting_skill import PriorWork
from coevo.secret_detection import find_key
from coevo.settings import Settings
from coevo.skill import memory, rules
from coevo.skill.load import load_skill, memory_in, place_of
from coevo.store import save, temporary_folder, write_tree
from coevo.task.copy_visible import write_inputs
from coevo.task.load import load_task
from coevo.task.model import Task

Added = Admission | InputError
_LOOKED_AT = 5


def add(
    bank: Bank,
    skills: Sequence[Path],
    task: Path | None,
    settings: Settings,
    trials: CaseTrials | None = None,
) -> list[Added]:
    """One that cannot be read does not stop the others."""
    results: dict[Path, Added] = {}
    for paths in batched(skills):
        offers = {}
        for path in paths:
            try:
                notes = memory.read(memory_in(path))
                is_in_place = place_of(path).parent == bank.path / SKILLS
                offers[path] = Offer(read_version(path, task), notes=notes, named_only=not is_in_place)
            except InputError as error:
                results[path] = error
        results |= zip(offers, admit(bank, list(offers.values()), settings, trials), strict=True)
    return [results[path] for path in skills]


def read_version(path: Path, task: Path | None = None) -> Version:
    """Evidence that no longer holds is left out, so an edited skill comes as a plain one."""
    skill = load_skill(path)
    if is_frozen(path) and not examine(path)[1]:
        found = read_frozen(path, allow_unpassed=True)
        if not (summary := found.frozen.manifest.summary).passed:
            raise InputError(f"{path} is {summary.outcome}: {summary.reason}. A bank takes only what passed.")
        return _frozen_version(found, "added", task or task_of(path))
    if not re.search("[a-z0-9]", skill.name.lower()):  # all such would be taken for one skill
        raise InputError(f"{path}: its name, {skill.name}, has none of a-z and 0-9. Give it one that has.")
    if problem := find_key(skill.files):
        raise InputError(f"{path}: {problem}, and a bank forgets nothing. Move it out, or git-ignore it.")
    if problem := next(rules.violations(skill.slug, skill.description), None):
        raise InputError(f"{path}: {problem}")
    return Version.of(portable(skill, skill.slug), "added")


def register(result: Result) -> Result:
    """Offer a run's skill to the run's bank, once."""
    run = RunFolder(result.run_dir)
    info = run.info()
    if not (info.settings.bank and result.passed and result.skill) or result.banked:
        return result
    bank, found = Bank.of(info.settings, create=True), read_frozen(result.skill)
    try:
        # It replaces the skill that it came from, or that its task gave before. It displaces no other.
        if info.origin and _descends(found, info.origin, bank.now()):
            version = _frozen_version(found, "refined", info.task_path)
        else:
            name = _name_for(found, info.task, Finder.of(bank))
            version = _frozen_version(found.named(name), "evolved", info.task_path)
    except InputError as error:  # the run has its skill all the same
        admission = Admission(name=found.name, status="refused", reason=str(error))
    else:
        (admission,) = admit(bank, [_offer(version, run, result)], info.settings)
    with bank.changing(f"Keep the lessons of {info.task.name}") as change:
        change.add_notes(None, (run.candidate(n + 1).card.lesson for n in range(result.candidate or 0)))
    notes = (*result.notes, f"In the bank, {admission}")
    result = result.model_copy(update={"banked": admission, "notes": notes})
    save(run.result_file, result)
    return result


def _offer(version: Version, run: RunFolder, result: Result) -> Offer:
    """Only a run that passed its whole suite has tried the regressions that it inherited."""
    task = run.info().task.name
    if not result.tests_passed == result.tests_total > 0:
        return Offer(version, proof=f"the hidden tests of {task}" if result.outcome == "verified" else "")
    own = [each for each in version.own_regressions.values() if each.manifest]
    passed = {each.digest for each in (*own, *PriorWork.of(run).regressions.values())}
    return Offer(version, passed, proof="" if own else f"the suite of {task}")


def _descends(found: FoundSkill, origin: SkillReference, view: View) -> bool:
    """From the bank's skill of its name. A version that was added may have been another skill altogether."""
    for then, entry in view.history(found.name):
        if entry.digest == origin.digest:
            return True
        if entry.how == "added" and (added := then.require(found.name)).is_intact:
            return Version.of(found.frozen.files, "refined").is_edit_of(added)
    return False


def _name_for(found: FoundSkill, task: TaskReference, finder: Finder) -> str:
    """That of the skill that this task gave before, or else a free one."""
    for each in finder.find(f"{found.name} {found.frozen.candidate().card.description}", _LOOKED_AT):
        if task.key in each.entry.tasks:
            return each.entry.name
    name, taken = found.name, set()
    # The search passes over one that is archived.
    while (entry := finder.view.entry(name)) and task.key not in entry.tasks:
        taken.add(name)
        name = rules.free_name(found.name, taken)
    return name


def _frozen_version(found: FoundSkill, how: How, task: Path | None) -> Version:
    """The task's inputs go into the evidence, so that every later version can be tried on them."""
    frozen = privacy.screened(found).frozen
    with temporary_folder() as scratch:
        evidence = scratch / "evidence"
        if task and task.exists() and (inputs := _inputs(load_task(task), frozen, scratch / INPUTS)):
            write_tree(evidence / INPUTS, inputs)
            privacy.refuse_secrets(found, evidence / INPUTS, task)
        frozen.write_evidence(evidence)
        manifest = frozen.manifest
        fields = {"tasks": (manifest.task.key,), "oracle_calls": manifest.summary.lineage_oracle_calls}
        return Version.of(frozen.files, how, read_tree(evidence), **fields)


def _inputs(task: Task, frozen: Frozen, folder: Path) -> Tree:
    """Empty if a bank cannot hold them. It holds no history, which matters only to a job that uses git."""
    code = (*frozen.files.values(), *frozen.suite.values())
    if task.repository and any(re.search(r"\bgit\b", file.text) for file in code):
        return {}
    folders = filter(None, (task.environment.folder, task.examples_folder))
    sizes = [path.lstat().st_size for folder in folders for path in walk(folder) if ".git" not in path.parts]
    if len(sizes) > MAX_TREE_FILES or sum(sizes) > MAX_TREE_BYTES:
        return {}
    write_inputs(folder, task)
    if task.repository:
        shutil.rmtree(folder / "environment" / task.repository.place / ".git")
    files = read_tree(folder)
    return files if all(map(is_storable, files)) else {}
