"""`coevo solve`."""

import shlex
from pathlib import Path
from typing import Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import finish, say, show_result
from coevo.cli.terminal import after_cap, interruptible, labelled, patch_advice, steps_label
from coevo.models.prices import price_warnings
from coevo.runs.folder import new_folder
from coevo.skill.rules import slug
from coevo.solving.records import Solved
from coevo.task.inline_task import UserFiles


@click.command()
@click.argument("task")
@options.inputs
@options.solving
@options.run_dir
@options.as_json
def solve(task: str, inputs: tuple[Path, ...], run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Do TASK with a skill from the bank. If none fits, one is created; if one fails, it is refined."""
    folder = own.inputs if (own := UserFiles.of(inputs, None, None)) else None
    settings, steps = options.settings(flags), set[str]()
    for warning in price_warnings(settings):
        say(f"Warning: {warning}")
    run_dir = run_dir or new_folder(slug(task if inputs else Path(task).stem or "task"))
    again = f"the same command with --run-dir {shlex.quote(str(run_dir))}"

    def on_progress(progress: coevo.Progress) -> None:
        if new := set(progress.steps) - steps:
            say(f"evolving a skill: {steps_label(sorted(new))}")
        steps.clear()
        steps.update(progress.steps)

    with interruptible(lambda: f"To go on, run {again}"):
        solved = coevo.solve(task, settings, inputs=folder, run_dir=run_dir, on_progress=on_progress)
    show_result(solved, _describe(solved) + (f"\n{after_cap(again)}" if solved.stopped else ""), as_json)
    finish(solved.passed)


def _describe(solved: Solved) -> str:
    cost = f", cost: ${solved.cost:.2f}" if solved.cost else ""
    rows = {
        "outputs": solved.outputs or "none",
        "patch": solved.patch and patch_advice(solved.patch),
        "skill": f"{solved.skill}, {solved.way}" if solved.skill else "none",
        "work": f"model calls: {solved.model_calls}, tokens: {solved.tokens:,}{cost}",
        "memory": solved.remembered,
    }
    notes = (("note", note) for note in solved.notes)
    return f"{solved.outcome}: {solved.reason}.\n{labelled([*rows.items(), *notes])}"
