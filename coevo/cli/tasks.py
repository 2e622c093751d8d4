"""`coevo init`, `seal` and `leaks`: the commands for writing tasks."""

import shlex
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.output import finish, show, show_result
from coevo.errors import InputError
from coevo.harness import task_audit
from coevo.task.inline_task import UserFiles, create_task
from coevo.task.leak_filter import leak_filter
from coevo.task.load import load_task
from coevo_retrieval.errors import RetrievalError


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.own_files
def init(folder: Path, **own: tuple[Path, ...]) -> None:
    """Start a task in DIR."""
    inline = create_task(folder, UserFiles.of(own["inputs"], own["example"], own["example_inputs"]))
    for entry in inline.left_out:
        show(f"Left out: {entry}")
    if inline.is_large:
        show("To save space, the task's files may be hard links to yours: an edit to one changes the other.")
    then = "" if inline.files else f", and put its inputs in {folder / 'environment'}"
    show(f"Describe the job in {folder / 'instruction.md'}{then}.")
    show(f"Then run: coevo evolve {shlex.quote(str(folder))} --model PROVIDER/NAME")


@click.command()
@click.argument("task", type=options.PATH)
@click.option("--to", type=options.PATH, help="A new folder for the copy. By default, TASK-sealed.")
@options.sandbox
@options.variables
@options.as_json
def seal(task: Path, to: Path | None, as_json: bool, **flags: Any) -> None:
    """Copy TASK with salted hashes of its solution's outputs in place of its tests and solution."""
    settings = options.settings(flags)
    loaded = load_task(task, settings.allow_env).given(settings.secrets)
    to = to or loaded.path.with_name(f"{loaded.name}-sealed")
    files = task_audit.seal(loaded, settings, to)
    text = f"{to}: sealed {', '.join(files)}.\nAn answer that is short, or one of few, can still be guessed."
    left_out = list(task_audit.left_out_of_seal(loaded))
    text += "".join(f"\nLeft out: {entry}." for entry in left_out)
    show_result({"task": to, "files": files, "left_out": left_out}, text, as_json)


@click.command()
@click.argument("task", type=options.PATH)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.leak_lists
@options.as_json
def leaks(task: Path, files: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Judge each FILE as if it were a page found for TASK. The status is 1 if any is blocked."""
    judge = leak_filter(load_task(task), options.settings(flags))
    verdicts = []
    for file in files:
        try:
            verdicts.append((file, judge.file(file)))
        except RetrievalError as error:
            raise InputError(f"{file}: {error}.") from error
    document = [{"path": file, "blocked": bool(reason), "reason": reason} for file, reason in verdicts]
    lines = (f"BLOCKED  {file}: {reason}" if reason else f"kept     {file}" for file, reason in verdicts)
    show_result(document, "\n".join(lines), as_json)
    finish(not any(reason for _, reason in verdicts))
