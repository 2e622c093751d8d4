"""Exporting frozen skills."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from coevo.errors import InputError
from coevo.exports import harbor, plugin, staging
from coevo.files import Tree
from coevo.runs import privacy
from coevo.runs.find_frozen import Found, find, is_single
from coevo.runs.frozen import EVIDENCE, INPUTS, evidence_dir, task_of
from coevo.runs.records import Manifest
from coevo.secrets import key_file
from coevo.settings import Settings
from coevo.skill.files import zipped
from coevo.skill.ignore import MEMORY_FILE
from coevo.skill.load import ARCHIVES, memory_in
from coevo.store import write_tree
from coevo.task.copy_visible import write_inputs
from coevo.task.load import INSTRUCTION, load_task
from coevo.task.model import Task

Form = Literal["folder", "zip", "plugin", "harbor"]


@dataclass(frozen=True, kw_only=True)
class Choices:
    form: Form
    overwrite: bool
    allow_unpassed: bool
    with_inputs: bool
    with_memory: bool
    task: Path | None


@dataclass(frozen=True)
class Delivery:
    skills: dict[Path, Manifest]
    left_out: list[str]


def export(
    source: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    form: Form = "folder",
    overwrite: bool = False,
    allow_unpassed: bool = False,
    with_inputs: bool = False,
    with_memory: bool = False,
    task: str | os.PathLike[str] | None = None,
) -> Path:
    """Put the frozen skills of a run, a batch or a bank, or one frozen skill, in `to`, with evidence.

    The options are those of `coevo export`, with `form` for its --format. For a run or a frozen skill, this
    returns the new folder, zip, plugin or Harbor task. For a batch or a bank it returns `to`.
    """
    choices = Choices(
        form=form,
        overwrite=overwrite,
        allow_unpassed=allow_unpassed,
        with_inputs=with_inputs,
        with_memory=with_memory,
        task=Path(task) if task else None,
    )
    source, to = Path(source).expanduser(), Path(to).expanduser()
    delivery = deliver(source, to, choices)
    return next(iter(delivery.skills)) if is_single(source) else to.resolve()


def deliver(source: Path, to: Path, choices: Choices) -> Delivery:
    parent = to.expanduser().resolve()
    if choices.form not in get_args(Form):
        raise InputError(f"{choices.form!r} is not one of the forms: {', '.join(get_args(Form))}.")
    if choices.with_memory and choices.form == "zip":
        raise InputError("A zip is checked byte for byte, so it cannot hold a memory. Use another --format.")
    if parent.suffix in ARCHIVES:
        raise InputError(f"{to}: --to names a folder. With --format zip, NAME.skill is put in it.")
    found, left_out = find(source.expanduser(), choices.allow_unpassed)
    if choices.task and len(found) > 1:
        raise InputError(f"--task names the task of one skill, and {source} has {len(found)}.")
    parcels = [_Parcel(privacy.screened(each), _task(each, choices), choices) for each in found]
    plans = [parcel.plan() for parcel in parcels]
    plan = {name: make for each in plans for name, make in each.items()}
    sources = [path for parcel in parcels for path in parcel.sources()]
    staging.require_free(parent, plan, choices.overwrite, sources)
    if choices.form == "plugin":
        catalogue = plugin.marketplace(parent, [each.frozen for each in found], choices.overwrite)
        plan[plugin.MARKETPLACE] = lambda file: file.write_bytes(catalogue)
    staging.carry_out(parent, plan)
    places = (parent / next(iter(each)) for each in plans)
    return Delivery(dict(zip(places, (each.frozen.manifest for each in found), strict=True)), left_out)


def _task(found: Found, choices: Choices) -> Task | None:
    if not (choices.with_inputs or choices.form == "harbor"):
        return None
    reference = found.frozen.manifest.task
    if (path := choices.task or task_of(found.path)) is None:
        raise InputError(f"{found.path}: this export needs its task, {reference.name}. Name it with --task.")
    task = load_task(path)
    if found.run and not choices.task and task.digest() != reference.digest:
        raise InputError(f"{path} has changed since the run. To use it as it is now, name it with --task.")
    return task


@dataclass(frozen=True)
class _Parcel:
    """One skill on its way out."""

    found: Found
    task: Task | None
    choices: Choices

    def plan(self) -> staging.Plan:
        """The skill's own place comes first."""
        name, files = self.found.name, self._files
        evidence = {name + EVIDENCE: self._write_evidence}
        match self.choices.form:
            case "folder":
                return {name: partial(write_tree, tree=files), **evidence}
            case "zip":
                return {f"{name}.skill": lambda to: to.write_bytes(zipped(name, files)), **evidence}
            case "plugin":
                return {plugin.place_of(name): self._write_plugin}
            case "harbor":
                return {self.found.label: self._write_harbor}

    def sources(self) -> Iterator[Path]:
        yield from (self.found.path, evidence_dir(self.found.path))
        if self.task:
            yield from (self.task.instruction_file, *self.task.folders)
        elif self.found.run:
            yield self.found.run.task_path / INSTRUCTION

    @property
    def _files(self) -> Tree:
        memory = memory_in(self.found.path) if self.choices.with_memory else None
        if memory and (problem := key_file({MEMORY_FILE: memory})):
            raise InputError(f"{self.found.path}: {problem}. Take it out first.")
        return {**self.found.frozen.files, **({MEMORY_FILE: memory} if memory else {})}

    def _write_evidence(self, folder: Path) -> None:
        if self.task and self.choices.with_inputs:
            write_inputs(folder / INPUTS, self.task)
            privacy.refuse_secrets(self.found, folder / INPUTS, self.task.path)
        self.found.frozen.write_evidence(folder)

    def _write_both(self, folder: Path) -> None:
        write_tree(folder / self.found.name, self._files)
        self._write_evidence(folder / (self.found.name + EVIDENCE))

    def _write_plugin(self, folder: Path) -> None:
        plugin.write_manifest(folder, self.found.frozen)
        self._write_both(folder / "skills")

    def _write_harbor(self, folder: Path) -> None:
        assert self.task is not None
        settings = self.found.run.settings if self.found.run else Settings.load()
        harbor.write_task(folder, self.task, self.found.frozen, settings.base_image)
        privacy.refuse_secrets(self.found, folder, self.task.path)
        self._write_both(folder / "frozen")
