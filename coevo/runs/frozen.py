"""Frozen skills: a skill folder with its evidence beside it, and their export."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from coevo.errors import InputError
from coevo.files import Tree, digest_tree, read_tree, write_tree
from coevo.runs.folder import RunFolder, load, replace_folder, save
from coevo.runs.records import Manifest

_MANIFEST = "manifest.json"


def evidence_dir(skill: Path) -> Path:
    """Beside the skill and not in it, so that an agent that loads the skill is not handed its tests."""
    return skill.with_name(f"{skill.name}.evidence")


def file_hashes(files: Tree) -> dict[str, str]:
    return {name: hashlib.sha256(file.data).hexdigest() for name, file in sorted(files.items())}


def freeze(parent: Path, name: str, files: Tree, suite: Tree) -> None:
    replace_folder(parent, {})
    write_tree(parent / name, files)
    write_tree(evidence_dir(parent / name) / "suite", suite)


def attest(parent: Path, manifest: Manifest) -> Path:
    """Complete the evidence of a skill that has been frozen. Gives the skill's folder."""
    save(evidence_dir(parent / manifest.name) / _MANIFEST, manifest)
    return parent / manifest.name


def export(
    run_dir: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    allow_unpassed: bool = False,
) -> Path:
    """Copy a run's frozen skill and its evidence into the folder `to`. Returns the skill's new folder."""
    run = RunFolder(Path(run_dir))
    skill = _exportable(run, allow_unpassed)
    parent = Path(to).expanduser().resolve()
    sources = (evidence_dir(skill), skill)
    for target in (parent / source.name for source in sources):
        if run.path.is_relative_to(target) or target.is_relative_to(run.frozen):
            raise InputError(f"{target} would overwrite the run itself. Name another folder.")
        if os.path.lexists(target) and not overwrite:
            raise InputError(f"{target} exists already. Pass --overwrite to replace it.")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent, prefix=".coevo-") as staging:
            for source in sources:
                copy = shutil.copytree(source, Path(staging, source.name))
                if os.path.lexists(target := parent / source.name):
                    target.rename(Path(staging, f"{source.name}.old"))
                copy.rename(target)
    except OSError as error:
        raise InputError(f"{parent} cannot be written: {error.strerror or error}.") from error
    return parent / skill.name


def _exportable(run: RunFolder, allow_unpassed: bool) -> Path:
    run.info()
    result = run.result()
    if result is None:
        raise InputError(f"{run.path} has not ended. Finish it with `coevo resume`.")
    if result.skill is None:
        raise InputError(f"{run.path} has no skill: {result.reason}.")
    if not (result.passed or allow_unpassed):
        raise InputError(
            f"The skill in {run.path} is {result.outcome}: {result.reason}. "
            "Pass --allow-unpassed to export it all the same."
        )
    manifest = load(evidence_dir(result.skill) / _MANIFEST, Manifest)
    if not result.skill.is_dir() or digest_tree(read_tree(result.skill)) != manifest.digest:
        raise InputError(f"{result.skill} has changed since it was frozen, so its evidence no longer holds.")
    return result.skill
