"""`coevo export` and `report`: the commands that hand results over."""

import shlex
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.output import say, show_result
from coevo.exports.driver import Options, export_all
from coevo.report.page import write_report

_WITH_INPUTS = (
    "Beside a skill, NAME.evidence holds its tests and a copy of its inputs. Look before you share it."
)
_WITHOUT_INPUTS = (
    "Beside a skill, NAME.evidence holds its tests, but not its inputs.\n"
    "For `coevo test` to run them, add --with-inputs --overwrite, which copies the inputs there."
)


@click.command()
@click.argument("source", type=options.PATH)
@click.option("--to", type=options.PATH, required=True, help="The folder for it, such as .claude/skills.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["folder", "zip", "plugin", "harbor"]),
    default="folder",
    help="A folder (the default), a .skill zip, a Claude Code plugin marketplace, or a Harbor task.",
)
@click.option("--overwrite", is_flag=True, help="Replace a skill of the same name.")
@click.option("--allow-unpassed", is_flag=True, help="Export a skill that failed or is unverified, labelled.")
@click.option("--with-inputs", is_flag=True, help="Put the task's inputs in the evidence, for `check --run`.")
@click.option("--with-cases", is_flag=True, help="Write the run's cases, with inputs, as evals/evals.json.")
@click.option("--with-memory", is_flag=True, help="Take along the .memory.md that a skill has in a bank.")
@click.option("--task", type=options.PATH, help="The skill's task, if it is not where its run found it.")
@options.as_json
def export(source: Path, to: Path, as_json: bool, **choices: Any) -> None:
    """Export the frozen skills of SOURCE with their evidence: of a run, a batch or a bank, or just one."""
    exported, left_out = export_all(source, to, Options(**choices))
    for reason in left_out:
        say(f"Left out: {reason}")
    skills = [
        {"name": manifest.name, "task": manifest.task.name, "outcome": manifest.summary.outcome, "path": path}
        for path, manifest in exported.items()
    ]
    one = {"skill": skills[0]["path"]} if len(skills) == 1 else {}
    show_result({**one, "skills": skills, "left_out": left_out}, "\n".join(map(str, exported)), as_json)
    if choices["form"] == "folder" and not as_json:
        say(_WITH_INPUTS if choices["with_inputs"] else _WITHOUT_INPUTS)
    if choices["form"] == "plugin" and not as_json:
        say(f"In Claude Code: /plugin marketplace add {shlex.quote(str(to.resolve()))}")
    if choices["form"] == "harbor" and not as_json:
        say(f"Try it with: harbor run --path {shlex.quote(str(to))} --agent claude-code --model MODEL")


@click.command()
@click.argument("folder", metavar="RUN", type=options.PATH)
@click.option("--to", type=options.PATH, help="The file to write. By default, report.html in RUN.")
@options.as_json
def report(folder: Path, to: Path | None, as_json: bool) -> None:
    """Write one HTML page, which needs no network, about a run, a batch, an evaluation, a test or a bank."""
    file = write_report(folder, to)
    show_result({"report": file}, str(file), as_json)
