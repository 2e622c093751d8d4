"""Exporting frozen skills."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from coevo.disk import disk_errors
from coevo.errors import InputError
from coevo.exports import harbor, plugin
from coevo.exports.with_cases import carrying_cases, why_no_cases
from coevo.runs import privacy
from coevo.runs.find_skills import FoundSkill, frozen_in, is_single
from coevo.runs.folder import task_at
from coevo.runs.frozen import EVIDENCE, INPUTS, evidence_dir, responses_of, task_of
from coevo.runs.records import Manifest
from coevo.sandbox.hosts.policy import RESPONSES
from coevo.secret_detection import find_key
from coevo.settings import Settings
from coevo.skill.files import MEMORY_FILE, zipped
from coevo.skill.load import ARCHIVES, memory_in
from coevo.store import write_tree
from coevo.task.copy_visible import write_inputs
from coevo.task.load import INSTRUCTION, load_task
from coevo.task.model import Task

Form = Literal["folder", "zip", "plugin", "harbor"]


@dataclass(frozen=True)
class Options:
    form: Form
    overwrite: bool
    allow_unpassed: bool
    with_inputs: bool
    with_memory: bool
    task: Path | None
    with_cases: bool = False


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
    with_cases: bool = False,
) -> Path:
    """Put the frozen skills of a run, a batch or a bank, or one frozen skill, in `to`, with evidence.

    The options are those of `coevo export`, with `form` for its --format. For a run or a frozen skill, this
    returns the new folder, zip, plugin or Harbor task. For a batch or a bank it returns `to`.
    """
    source, to = Path(source).expanduser(), Path(to).expanduser()
    named = Path(task) if task else None
    options = Options(form, overwrite, allow_unpassed, with_inputs, with_memory, named, with_cases)
    with disk_errors():
        exported, _ = export_all(source, to, options)
    return next(iter(exported)) if is_single(source) else to.resolve()


def export_all(source: Path, to: Path, options: Options) -> tuple[dict[Path, Manifest], list[str]]:
    """Gives each manifest by where its skill now is, and a sentence for each thing that is left out."""
    parent, form = to.expanduser().resolve(), options.form
    if form not in get_args(Form):
        raise InputError(f"{form!r} is not one of the forms: {', '.join(get_args(Form))}.")
    if options.with_memory and form == "zip":
        raise InputError("A zip is checked byte for byte, so it cannot hold a memory. Use another --format.")
    if parent.suffix in ARCHIVES:
        raise InputError(f"{to}: --to names a folder. With --format zip, NAME.skill is put in it.")
    found, left_out = frozen_in(source.expanduser(), options.allow_unpassed)
    if options.task and len(found) > 1:
        raise InputError(f"--task names the task of one skill, and {source} has {len(found)}.")
    skills = [_prepared(skill, options, left_out) for skill in found]
    found = [skill for skill, _ in skills]
    names = [name for skill in found for name in _names(skill, form)]
    sources = [path for skill, task in skills for path in _sources(skill, task)]
    require_free(parent, names, options.overwrite, sources)
    with staged(parent, [*names, plugin.MARKETPLACE] if form == "plugin" else names) as folder:
        if form == "plugin":
            plugin.write_marketplace(folder, parent, [skill.frozen for skill in found], options.overwrite)
        for skill, task in skills:
            _write(folder / _names(skill, form)[0], skill, task, options)
    return {parent / _names(skill, form)[0]: skill.frozen.manifest for skill in found}, left_out


def _prepared(skill: FoundSkill, options: Options, left_out: list[str]) -> tuple[FoundSkill, Task | None]:
    """As it is to be written, with its task if that is needed. It adds to what is `left_out`."""
    lack = why_no_cases(skill) if options.with_cases else None
    carries_cases = options.with_cases and not lack
    task = _task(skill, options) if carries_cases or options.with_inputs or options.form == "harbor" else None
    if lack and not skill.frozen.manifest.added:
        left_out.append(f"the cases of the run that made {skill.name}, since {lack}.")
    if task and carries_cases:
        skill, missing = carrying_cases(skill, task)
        left_out += missing
    elif task and options.with_inputs and any(case.source == "evals" for case in task.cases):
        left_out.append(f"the evals/ of {task.name}, of which some are held out. --with-cases carries them.")
    if task and options.form == "harbor":
        left_out += harbor.left_out(task, skill.frozen)
    return privacy.screened(skill), task


def _task(skill: FoundSkill, options: Options) -> Task:
    reference = skill.frozen.manifest.task
    if (path := options.task or task_of(skill.path)) is None:
        raise InputError(f"{skill.path}: this export needs its task, {reference.name}. Name it with --task.")
    task = load_task(task_at(path))
    if skill.run and not options.task and task.digest() != reference.digest:
        raise InputError(f"{path} has changed since the run. To use it as it is now, name it with --task.")
    return task


def _names(skill: FoundSkill, form: Form) -> list[str]:
    """What it takes up in the destination. The first holds the skill itself."""
    return {
        "folder": [skill.name, skill.name + EVIDENCE],
        "zip": [f"{skill.name}.skill", skill.name + EVIDENCE],
        "plugin": [f"{plugin.PLUGINS}/{skill.name}"],
        "harbor": [skill.label],
    }[form]


def _sources(skill: FoundSkill, task: Task | None) -> Iterator[Path]:
    yield from (skill.path, evidence_dir(skill.path))
    if task:
        yield from (task.instruction_file, *task.folders)
    elif skill.run:
        yield skill.run.task_path / INSTRUCTION


def _write(place: Path, skill: FoundSkill, task: Task | None, options: Options) -> None:
    files = skill.frozen.files
    if options.with_memory and (memory := memory_in(skill.path)):
        if problem := find_key({MEMORY_FILE: memory}):
            raise InputError(f"{skill.path}: {problem}. Take it out first.")
        files = {**files, MEMORY_FILE: memory}
    if options.form == "plugin":
        plugin.write_manifest(place, skill.frozen)
        place = place / "skills" / skill.name
    elif task and options.form == "harbor":
        settings = skill.run.settings if skill.run else Settings.load()
        harbor.write_task(place, task, skill.frozen, settings.base_image)
        privacy.refuse_secrets(skill, place, task.path)
        place = place / "frozen" / skill.name
    if options.form == "zip":
        place.write_bytes(zipped(skill.name, files))
    else:
        write_tree(place, files)
    if task and options.with_inputs:
        write_inputs(inputs := evidence_dir(place) / INPUTS, task)
        if responses := responses_of(skill.path):
            shutil.copytree(responses, inputs / f".{RESPONSES}")
        privacy.refuse_secrets(skill, inputs, task.path)
    skill.frozen.write_evidence(evidence_dir(place))


def require_free(parent: Path, names: Iterable[str], overwrite: bool, sources: Iterable[Path]) -> None:
    """Not even `overwrite` lets an export replace what it is made from."""
    sources = [source.resolve() for source in sources]
    for target in (parent / name for name in names):
        real = target.parent.resolve() / target.name
        for source in sources:
            if source.is_relative_to(real) or real.is_relative_to(source):
                raise InputError(f"{target} would overwrite or lie in {source}. Name another folder.")
        if os.path.lexists(target) and not overwrite:
            raise InputError(f"{target} exists already. Pass --overwrite to replace it.")


@contextmanager
def staged(parent: Path, names: Iterable[str]) -> Iterator[Path]:
    """A folder in which to write the `names`. Then all of them are moved to `parent`, or none."""
    try:
        with ExitStack() as made:
            _make_folders(parent, made)
            with tempfile.TemporaryDirectory(dir=parent, prefix=".coevo-") as staging, ExitStack() as moved:
                (new := Path(staging, "new")).mkdir()
                yield new
                for number, name in enumerate(names):
                    _make_folders((parent / name).parent, made)
                    if os.path.lexists(parent / name):
                        _move(parent / name, Path(staging, f"{number}.old"), moved)
                    _move(new / name, parent / name, moved)
                moved.pop_all()
            made.pop_all()
    except OSError as error:
        raise InputError(f"{parent} cannot be written: {error.strerror or error}.") from error


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir()
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    shutil.move(source, target)
    undo.callback(shutil.move, target, source)
