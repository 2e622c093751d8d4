"""`coevo evolve`, `resume` and `demo`."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import Any

import click
from rich.filesize import decimal

from coevo import api
from coevo.batch.folder import BatchFolder
from coevo.cli import options, questions
from coevo.cli.output import say, show_result
from coevo.cli.run_display import watch
from coevo.cli.terminal import hanging
from coevo.errors import InputError
from coevo.runs.dry_run import Forecast
from coevo.runs.recording import replaying
from coevo.task.inline_task import UserFiles
from coevo.task.load import load_task

_DEMO = "invoice-tax"


@click.command()
@click.argument("task", required=False)
@options.own_files
@click.option("--skill", type=options.PATH, help="Improve a copy of this skill: a folder or a .skill zip.")
@options.repeatable("--from-trajectories", "PATH", "Draft from these earlier logs or runs.", options.PATH)
@options.evolving
@options.ask
@options.run_dir
@click.option("--dry-run", is_flag=True, help="Say what would be used and sent, and do nothing.")
@options.as_json
def evolve(task: str | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Evolve a skill for TASK: a task folder, a Markdown file or, with --inputs, a sentence in quotes.

    A --skill that has cases, in evals/evals.json, needs no TASK.
    """
    own = options.take(flags, "inputs", "example", "example_inputs")
    places = options.take(flags, "skill", "from_trajectories", "run_dir")
    settings = options.settings(flags)
    if dry_run:
        forecast = api.dry_run(task, UserFiles.of(*own.values()), settings, **places)
        show_result(forecast, "\n".join(_dry_run_lines(forecast)), as_json)
    else:
        watch(lambda report: api.evolve(task, settings, **own, **places, on_progress=report), as_json)


@click.command()
@click.argument("run", type=options.PATH)
@options.repeatable("--feedback", "TEXT", "Add these words to the task, and revise the skill for them.")
@options.repeatable(
    "--review", "FILE", "Take marks and comments, saved from the report, as feedback.", options.PATH
)
@options.repeatable("--answer", "ID=TEXT", "Answer a question, by the letter of a reading or in words.")
@options.ask
@options.models
@options.role_models
@options.caps
@options.repeatable(
    "--set", "KEY=VALUE", "Change a model setting, as in tester.temperature=0. KEY alone unsets it."
)
@options.as_json
def resume(
    run: Path, feedback: tuple[str, ...], review: tuple[Path, ...], as_json: bool, **flags: Any
) -> None:
    """Go on with RUN from where it stopped. It keeps its settings, but for the flags given here."""
    if (batch := BatchFolder(run)).info_file.exists():
        raise InputError(f"{run} is a batch, which goes on when it is run again: {batch.info().command}")
    answers = questions.parsed(flags.pop("answer"))
    changes = options.assigned(flags.pop("set")) | options.given(flags)
    if len(set(review)) > 1:
        raise InputError("--review is given more than once. Resume with one file, and then with the next.")
    words, file = "\n".join(feedback) if feedback else None, next(iter(review), None)
    given: dict[str, Any] = {"feedback": words, "review": file, "answers": answers}
    watch(lambda report: api.resume(run, **given, on_progress=report, **changes), as_json)


@click.command()
@options.sandbox
@options.run_dir
@options.as_json
def demo(run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Evolve a bundled task from recorded replies. Needs no model and no key."""
    package = Path(api.__file__).parent
    in_wheel, in_checkout = package / "tasks" / _DEMO, package.parent / "tasks" / _DEMO
    task = in_wheel if in_wheel.is_dir() else in_checkout
    settings = replaying(task / "recording", options.settings(flags))
    paragraphs = (" ".join(text.split()) for text in load_task(task).instruction.split("\n\n"))
    say("\n\n".join([f"The task, {_DEMO}:", *(hanging("    ", text) for text in paragraphs)]) + "\n")
    say("The replies are model-written and recorded. The sandboxes and tests are live.")
    watch(lambda report: api.evolve(task, settings, run_dir=run_dir, on_progress=report), as_json)


def _dry_run_lines(forecast: Forecast) -> Iterator[str]:
    yield f"The task {forecast.task}:\n\n{indent(forecast.instruction, '    ')}\n"
    yield from (hanging(f"{label:<10} ", text) for label, text in _dry_run_rows(forecast))
    yield "\nWhat would leave this machine:"
    yield from (f"  to {flow.to}:\n{hanging(' ' * 6, flow.what)}" for flow in forecast.leaves)
    yield from (f"\nWarning: {warning}" for warning in forecast.warnings)
    yield "\nThis was a dry run: nothing was sent, and nothing was written."


def _dry_run_rows(forecast: Forecast) -> Iterator[tuple[str, str]]:
    for folder, files in forecast.files.items():
        label = "inputs" if folder == "environment" else folder
        yield label, f"files: {files.count:,}, size: {decimal(files.bytes)}"
    yield from (("left out", entry) for entry in forecast.left_out)
    if cases := forecast.cases:
        counts = f"{cases.count}, with {cases.held_out} held out, and any that the tester writes"
        yield "cases", f"{counts}; expectations: {cases.expectations}; rollouts on each: {cases.rollouts}"
    yield "mode", forecast.mode + ("" if forecast.hidden_tests else ", with no hidden tests")
    for model in dict.fromkeys(forecast.models.values()):
        roles = (role.replace("_", " ") for role, its in forecast.models.items() if its == model)
        yield "model", f"{model}, for the {', '.join(roles)}"
    if not forecast.models:
        yield "model", "none: the replies come from a recording"
    yield "agent", forecast.agent
    yield "likely", str(forecast.estimate)
    if more := forecast.estimate_of_written_cases:
        yield "", f"if the job takes judgement, and so is tried on cases: {forecast.estimate + more}"
    yield "caps", ", ".join(f"--{name.replace('_', '-')} {value}" for name, value in forecast.caps.items())
    yield "sandbox", f"{forecast.sandbox}, with {'a' if forecast.network else 'no'} network"
    if forecast.secrets:
        names = ", ".join(forecast.secrets)
        yield "secrets", f"{names}: given to the sandboxes, and masked in what they print"
