"""Commands for writing tasks."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import Status, show, show_json
from coevo.errors import InputError

if TYPE_CHECKING:
    from coevo.settings import Settings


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
@click.option("--run", is_flag=True, help="Also try the hidden tests on no work, the solutions and mutants.")
@options.mutants
@options.sandbox
@options.as_json
def check(paths: tuple[Path, ...], run: bool, as_json: bool, **flags: Any) -> None:
    """Validate tasks. No model is called."""
    settings = coevo.Settings.load(**options.given(flags)) if run else None
    findings = []
    for path in paths:
        findings.append(_check(path, settings))
        if not as_json:
            show(_describe(findings[-1]))
    if as_json:
        show_json(findings)
    sys.exit(Status.SUCCEEDED if all(finding["ok"] for finding in findings) else Status.BAD_INPUT)


@click.command()
@click.argument("task", type=options.PATH)
@click.option("--to", type=options.PATH, help="A new folder for the copy. By default, TASK-sealed.")
@options.sandbox
@options.as_json
def seal(task: Path, to: Path | None, as_json: bool, **flags: Any) -> None:
    """Copy TASK with salted hashes of its solution's outputs in place of its tests and solution."""
    from coevo.engine import audit
    from coevo.task.load import load_task

    settings = coevo.Settings.load(**options.given(flags))
    loaded = load_task(task, settings.allow_env)
    to = to or loaded.path.with_name(f"{loaded.name}-sealed")
    files = audit.seal(loaded, settings, to)
    if as_json:
        show_json({"task": str(to), "files": files})
    else:
        show(
            f"{to}: sealed {', '.join(files)}.\nAn answer that is short, or one of few, can still be guessed."
        )


@click.command()
@click.argument("task", type=options.PATH)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.leak_lists
@options.as_json
def leaks(task: Path, files: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Judge each FILE as if it were a page found for TASK. The status is 1 if any is blocked."""
    from coevo.task.leaks import leak_filter
    from coevo.task.load import load_task
    from coevo_retrieval.errors import RetrievalError

    judge = leak_filter(load_task(task), coevo.Settings.load(**options.given(flags)))
    verdicts = []
    for file in files:
        try:
            verdicts.append((file, judge.file(file)))
        except RetrievalError as error:
            raise InputError(f"{file}: {error}.") from error
    if as_json:
        show_json(
            [{"path": str(file), "blocked": bool(reason), "reason": reason} for file, reason in verdicts]
        )
    else:
        for file, reason in verdicts:
            show(f"BLOCKED  {file}: {reason}" if reason else f"kept     {file}")
    sys.exit(Status.DID_NOT_PASS if any(reason for _, reason in verdicts) else Status.SUCCEEDED)


def _check(path: Path, settings: "Settings | None") -> dict[str, Any]:
    """With `settings`, the task is run as well."""
    from coevo.task.load import load_task

    found: dict[str, Any] = {"problems": []}
    try:
        task = load_task(path, settings.allow_env if settings else ())
        found |= {
            "hidden_tests": bool(task.hidden_tests),
            "needs_docker": bool(task.environment.needs_docker),
        }
        if settings:
            from coevo.engine.audit import audit

            found |= asdict(audit(task, settings))
    except InputError as error:
        found["problems"] = [str(error)]
    return {"path": str(path), "ok": not found["problems"], **found}


def _describe(finding: dict[str, Any]) -> str:
    if not finding["ok"]:
        return "\n".join(f"BAD  {problem}" for problem in finding["problems"])
    caught = (
        "  (mutants caught: {mutants_caught} of {mutants})".format_map(finding)
        if "mutants" in finding
        else ""
    )
    survivors = "".join(f"\n     not caught: {survivor}" for survivor in finding.get("survivors", ()))
    return f"ok   {finding['path']}{caught}{survivors}"
