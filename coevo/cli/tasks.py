"""Commands for writing tasks."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.output import Status, show, show_json
from coevo.errors import InputError


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
def init(folder: Path) -> None:
    """Start a task in DIR."""
    from coevo.task.scaffold import create_task

    create_task(folder)
    show(
        f"Describe the job in {folder / 'instruction.md'}, and put its inputs in {folder / 'environment'}.\n"
        f"Then run: coevo evolve {shlex.quote(str(folder))} --model PROVIDER/NAME"
    )


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.as_json
def check(paths: tuple[Path, ...], as_json: bool) -> None:
    """Validate tasks. Nothing is run, and no model is called."""
    findings = [_check(path) for path in paths]
    if as_json:
        show_json(findings)
    else:
        for finding in findings:
            show(f"ok   {finding['path']}" if finding["ok"] else f"BAD  {' '.join(finding['problems'])}")
    sys.exit(Status.SUCCEEDED if all(finding["ok"] for finding in findings) else Status.BAD_INPUT)


def _check(path: Path) -> dict[str, Any]:
    from coevo.task.load import load_task

    try:
        task = load_task(path)
    except InputError as error:
        return {"path": str(path), "ok": False, "problems": [str(error)]}
    return {
        "path": str(path),
        "ok": True,
        "problems": [],
        "hidden_tests": task.hidden_tests is not None,
        "needs_docker": task.environment.dockerfile is not None,
    }
