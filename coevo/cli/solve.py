"""`coevo solve`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import Status, say, show, show_json
from coevo.errors import UnavailableError

if TYPE_CHECKING:
    from coevo.solving.records import Solved


@click.command()
@click.argument("task")
@options.inputs
@options.bank
@options.models
@options.caps
@options.loop
@options.search
@options.sandbox
@options.variables
@options.run_dir
@options.as_json
def solve(task: str, inputs: tuple[Path, ...], run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Do TASK with a skill from the bank. If none fits, one is created; if one fails, it is refined."""
    from coevo.cli.terminal import interruptible
    from coevo.runs.folder import new_folder
    from coevo.skill.spec import slug
    from coevo.task.inline_task import UserFiles

    folder = own.inputs if (own := UserFiles.of(inputs, None, None)) else None
    settings, steps = coevo.Settings.load(**options.given(flags)), set[str]()
    run_dir = run_dir or new_folder(slug(task if inputs else Path(task).stem or "task"))
    go_on = f"To go on, run the same command with --run-dir {shlex.quote(str(run_dir))}"

    def on_progress(progress: coevo.Progress) -> None:
        if new := set(progress.steps) - steps:
            say(f"evolving a skill: {' + '.join(sorted(new)).replace('_', ' ')}")
        steps.clear()
        steps.update(progress.steps)

    try:
        with interruptible(lambda: go_on):
            solved = coevo.solve(task, settings, inputs=folder, run_dir=run_dir, on_progress=on_progress)
    except UnavailableError as error:
        error.add_note(go_on)
        raise
    if as_json:
        show_json(solved.model_dump(mode="json"))
    else:
        show(_describe(solved) + (f"\n{go_on}, and a higher cap." if solved.stopped else ""))
    sys.exit(Status.SUCCEEDED if solved.passed else Status.DID_NOT_PASS)


def _describe(solved: "Solved") -> str:
    cost = f", cost: ${solved.cost:.2f}" if solved.cost else ""
    lines = [
        f"{solved.outcome}: {solved.reason}.",
        f"  outputs  {solved.outputs or 'none'}",
        f"  skill    {f'{solved.skill}, {solved.way}' if solved.skill else 'none'}",
        f"  work     model calls: {solved.model_calls}, tokens: {solved.tokens:,}{cost}",
        *([f"  memory   {solved.remembered}"] if solved.remembered else []),
        *(f"  note     {note}" for note in solved.notes),
    ]
    return "\n".join(lines)
