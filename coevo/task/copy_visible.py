"""Copying the part of a task that an agent may see."""

import shutil
from pathlib import Path
from typing import Any

import tomli_w

from coevo.files import LITTER, File
from coevo.store import read_text, write_tree
from coevo.task.cases import EXPECTATIONS
from coevo.task.load import CONFIG, INSTRUCTION, STEP_INPUTS, STEPS
from coevo.task.model import Task


def write_inputs(folder: Path, task: Task) -> None:
    """A task of its own, with no hidden tests, solution, instances, evals/, documents or curated skills."""
    hidden: Any = {"solution": True, "verifier": {"env": True}, "agent": {"prompt_prefix": True}}
    hidden["steps"] = {"__all__": {"verifier": True}}
    table = task.config.model_dump(exclude=hidden, exclude_defaults=True, exclude_none=True)
    texts = {INSTRUCTION: f"{task.instruction}\n", CONFIG: tomli_w.dumps(table)}
    for step in task.steps_for(task.instruction):
        texts[f"{STEPS}/{step.name}/{INSTRUCTION}"] = f"{step.instruction}\n"
        if step.inputs:
            shutil.copytree(step.inputs, folder / STEPS / step.name / STEP_INPUTS, symlinks=True)
    if task.expectations:
        texts[EXPECTATIONS] = read_text(task.path / EXPECTATIONS)
    write_tree(folder, {name: File(text.encode()) for name, text in texts.items()})
    copy_environment(folder / "environment", task)
    if task.examples_folder:
        shutil.copytree(task.examples_folder, folder / "examples", symlinks=True)


def copy_environment(folder: Path, task: Task) -> None:
    source, curated = task.path / "environment", task.curated_skills

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if name in LITTER or Path(parent, name) in curated]

    if source.is_dir():
        shutil.copytree(source, folder, symlinks=True, ignore=left_out, dirs_exist_ok=True)
