"""Finding the skills in a run, a batch, a bank or a folder of these."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from coevo.errors import InputError, file_errors
from coevo.runs.folder import RunFolder, best_run
from coevo.runs.frozen import EVIDENCE, Frozen, evidence_dir, is_frozen, load_frozen, run_of
from coevo.runs.records import RunInfo
from coevo.skill.added_sections import UNPASSED
from coevo.skill.files import NEVER, PACKAGES
from coevo.skill.load import is_skill
from coevo.skill.rules import free_name, slug
from coevo.store import Record, load

_BANK_INFO = "bank.json"
_SKIPPED = {*NEVER, *PACKAGES}


@dataclass(frozen=True)
class FoundSkill:
    path: Path
    frozen: Frozen
    run: RunInfo | None
    label: str
    """A name for its task that no other in the source has, and that can name a folder."""

    @property
    def name(self) -> str:
        return self.frozen.manifest.name

    def named(self, name: str) -> Self:
        """One that did not pass also says so."""
        notice = "" if self.frozen.manifest.summary.passed else UNPASSED
        return replace(self, frozen=self.frozen.amended(name, notice))


def skills_in(source: Path) -> list[Path]:
    source = source.expanduser()
    with file_errors(source):
        found = [source] if is_skill(source) or not source.is_dir() else skills_below(source)
    if not found:
        raise InputError(f"{source} holds no skill, which is a folder with SKILL.md or a .skill zip.")
    return found


def skills_below(folder: Path, is_wanted: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """At any depth, with any other folders that are wanted whole."""
    if is_wanted(folder):
        return [folder]
    if RunFolder(folder).info_file.exists():
        return [RunFolder(folder).skill()]
    if (folder / "batch.json").exists():
        results = (run.result() for run in _best_runs(folder).values())
        return [result.skill for result in results if result and result.passed and result.skill]
    if (folder / _BANK_INFO).exists() and (folder / ".git").exists():
        return _published(folder)
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if is_skill(path) and path.suffix != ".zip":
            found.append(path)
        elif path.is_dir() and not (path.is_symlink() or path.name in _SKIPPED or path.suffix == EVIDENCE):
            found += skills_below(path, is_wanted)
    return found


def is_single(source: Path) -> bool:
    return is_skill(source) or RunFolder(source).info_file.exists()


def frozen_in(source: Path, allow_unpassed: bool) -> tuple[list[FoundSkill], list[str]]:
    """The frozen skills, each under a name of its own, and a reason for each that is left out."""
    found, left_out = [], []
    if is_single(source):
        found.append(read_frozen(source if is_skill(source) else RunFolder(source).skill(), allow_unpassed))
    elif (source / "runs").is_dir():
        for task, run in _best_runs(source).items():
            try:
                found.append(read_frozen(run.skill(), allow_unpassed, label=task))
            except InputError as error:
                left_out.append(str(error))
    elif (source / _BANK_INFO).exists():
        load(source / _BANK_INFO, Record)  # a newer format is refused
        skills = _published(source)
        found = [read_frozen(skill, label=skill.name) for skill in skills if is_frozen(skill)]
        reason = "was not frozen by a run, so it has no evidence. Copy or link its folder."
        left_out = [f"{skill} {reason}" for skill in skills if not is_frozen(skill)]
    else:
        raise InputError(f"{source} is not a run folder, a batch, a bank or a frozen skill.")
    if not found:
        raise InputError("\n".join([f"{source} has no frozen skill to export.", *left_out]))
    named: dict[str, FoundSkill] = {}
    for each in found:
        name = free_name(each.name, named)
        named[name] = each.named(name)
    return list(named.values()), left_out


def read_frozen(skill: Path, allow_unpassed: bool = False, label: str = "") -> FoundSkill:
    if not is_frozen(skill):
        raise InputError(f"{skill} is not a frozen skill: there is no {evidence_dir(skill)}.")
    frozen = load_frozen(skill)
    if not ((summary := frozen.manifest.summary).passed or allow_unpassed):
        advice = "Pass --allow-unpassed to export it all the same."
        raise InputError(f"{skill} is {summary.outcome}: {summary.reason}. {advice}")
    label = label or re.sub(r"^[.-]+|[^\w.-]+", "-", frozen.manifest.task.name).strip("-") or "task"
    found = FoundSkill(skill, frozen, run.info() if (run := run_of(skill)) else None, label)
    return found.named(slug(found.name))


def _best_runs(batch: Path) -> dict[str, RunFolder]:
    return {task.name: best_run(task) or RunFolder(task) for task in sorted(batch.glob("runs/*/"))}


def _published(bank: Path) -> list[Path]:
    """Not its pending versions, which have passed no gate."""
    return list(filter(is_skill, sorted(bank.glob("skills/*/"))))
