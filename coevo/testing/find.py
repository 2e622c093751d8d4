"""The skills that some paths stand for, and the skills that lie beside one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from coevo.errors import InputError, file_errors
from coevo.runs.find_skills import skills_below
from coevo.runs.folder import RunFolder
from coevo.runs.frozen import EVIDENCE
from coevo.skill.load import Skill, is_skill, load_skill
from coevo.testing.records import CacheFolder

RUNS = "coevo-runs"


def skills_at(path: Path) -> list[Path]:
    """Runs are among them, since one that has no skill yet must not keep the others from being tested."""

    def is_whole(folder: Path) -> bool:
        return _is_run(folder) or is_passed_over(folder)

    def is_passed_over(folder: Path) -> bool:
        return CacheFolder(folder).info_file.exists() or (folder.name == RUNS and folder != path)

    with file_errors(path):
        path.stat()
        if path.suffix == EVIDENCE:
            return [form for form in (path.with_suffix(""), path.with_suffix(".skill")) if form.exists()]
        if is_skill(path):
            return [path.parent if path.suffix.lower() == ".md" else path]
        found = skills_below(path, is_whole) if path.is_dir() else []
        return [each for each in found if not is_passed_over(each)]


def skill_of_run(path: Path) -> Path:
    """Any other path stands for itself."""
    if not _is_run(path) or is_skill(path):
        return path
    return path / (run := RunFolder(path)).skill().relative_to(run.path)


def folder_of(skill: Path) -> Path:
    """Where it is installed, which for a link is not where it is kept."""
    return Path(os.path.abspath(skill)).parent  # noqa: PTH100


def skills_in(folder: Path) -> Iterable[Skill]:
    """Those directly in it that an agent could load."""
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            with suppress(InputError, OSError):
                if is_skill(path) and (path.is_dir() or path.suffix == ".skill"):
                    yield load_skill(path)


def _is_run(folder: Path) -> bool:
    return RunFolder(folder).info_file.exists()


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
