"""Finding the frozen skills of a run, a batch or a bank."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.errors import InputError
from coevo.runs.folder import RunFolder, best_run
from coevo.runs.frozen import Frozen, evidence_dir, is_frozen, load_frozen, run_of
from coevo.runs.records import RunInfo
from coevo.skill.additions import UNPASSED
from coevo.skill.load import is_skill
from coevo.skill.spec import free_name, slug
from coevo.store import Record, load

_BANK_INFO = "bank.json"


@dataclass(frozen=True)
class Found:
    path: Path
    frozen: Frozen
    run: RunInfo | None
    label: str
    """A name for its task that no other in the source has, and that can name a folder."""

    @property
    def name(self) -> str:
        return self.frozen.manifest.name


def find(source: Path, allow_unpassed: bool) -> tuple[list[Found], list[str]]:
    """The skills under the names and labels that they will bear, and a reason for each that is left out."""
    if is_single(source):
        return [find_one(source, allow_unpassed)], []
    if (source / "runs").is_dir():
        found, left_out = _of_batch(source, allow_unpassed)
    elif (source / _BANK_INFO).exists():
        found, left_out = _of_bank(source)
    else:
        raise InputError(f"{source} is not a run folder, a batch, a bank or a frozen skill.")
    named: dict[str, Found] = {}
    for each in found:
        name = free_name(each.name, named)
        named[name] = _as_exported(each, name)
    return list(named.values()), left_out


def is_single(source: Path) -> bool:
    """Whether it is a skill or a run, which `find_one` takes."""
    return is_skill(source) or RunFolder(source).info_file.exists()


def find_one(source: Path, allow_unpassed: bool) -> Found:
    found = _frozen(source if is_skill(source) else RunFolder(source).skill(), allow_unpassed)
    return _as_exported(found, slug(found.name))


def _as_exported(found: Found, name: str) -> Found:
    notice = "" if found.frozen.manifest.summary.passed else UNPASSED
    return replace(found, frozen=found.frozen.amended(name, notice))


def _of_batch(batch: Path, allow_unpassed: bool) -> tuple[list[Found], list[str]]:
    found, left_out = [], []
    for task in sorted(path for path in (batch / "runs").iterdir() if path.is_dir()):
        try:
            best = best_run(task) or RunFolder(task)
            found.append(replace(_frozen(best.skill(), allow_unpassed), label=task.name))
        except InputError as error:
            left_out.append(str(error))
    if not found:
        raise InputError("\n".join([f"{batch} has no skill to export.", *left_out]))
    return found, left_out


def _of_bank(bank: Path) -> tuple[list[Found], list[str]]:
    load(bank / _BANK_INFO, Record)  # a newer format is refused
    found, left_out = [], []
    for skill in filter(is_skill, sorted(bank.glob("skills/*/"))):
        if is_frozen(skill):
            found.append(replace(_frozen(skill, allow_unpassed=False), label=skill.name))
        else:
            left_out.append(
                f"{skill} was not frozen by a run, so it has no evidence. Copy or link its folder."
            )
    if not found:
        raise InputError("\n".join([f"{bank} has no frozen skill to export.", *left_out]))
    return found, left_out


def _frozen(skill: Path, allow_unpassed: bool) -> Found:
    if not is_frozen(skill):
        raise InputError(f"{skill} is not a frozen skill: there is no {evidence_dir(skill)}.")
    frozen = load_frozen(skill)
    if not ((summary := frozen.manifest.summary).passed or allow_unpassed):
        raise InputError(
            f"{skill} is {summary.outcome}: {summary.reason}. "
            "Pass --allow-unpassed to export it all the same."
        )
    label = re.sub(r"^[.-]+|[^\w.-]+", "-", frozen.manifest.task.name).strip("-") or "task"
    return Found(skill, frozen, run.info() if (run := run_of(skill)) else None, label)
