"""Commands that make and use runs."""

from pathlib import Path
from typing import Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import say, show, show_json

_DEMO = "cold-chain-readings"


@click.command()
@click.argument("task")
@options.own_files
@click.option("--skill", type=options.PATH, help="Improve a copy of this skill: a folder or a .skill zip.")
@click.option(
    "--from-trajectories",
    type=options.PATH,
    multiple=True,
    help="Draft from these logs or runs of earlier attempts.",
)
@options.bank
@options.models
@options.role_models
@options.caps
@options.loop
@options.ablations
@options.search
@options.sandbox
@options.variables
@options.run_dir
@click.option("--dry-run", is_flag=True, help="Say what would be used and sent, and do nothing.")
@options.as_json
def evolve(task: str, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Evolve a skill for TASK: a task folder, a Markdown file or, with --inputs, a sentence in quotes."""
    from coevo import api
    from coevo.cli.dry_run import describe
    from coevo.cli.watch import watch
    from coevo.task.inline_task import UserFiles

    own = options.take(flags, "inputs", "example", "example_inputs")
    places = options.take(flags, "skill", "from_trajectories", "run_dir")
    settings = coevo.Settings.load(**options.given(flags))
    if dry_run:
        forecast = api.dry_run(task, UserFiles.of(*own.values()), settings, **places)
        if as_json:
            show_json(forecast.model_dump(mode="json"))
        else:
            show(describe(forecast))
    else:
        watch(lambda report: coevo.evolve(task, settings, **own, **places, on_progress=report), as_json)


@click.command()
@click.argument("run", type=options.PATH)
@click.option(
    "--feedback",
    multiple=True,
    metavar="TEXT",
    help="Add these words to the task, and revise the skill for them.",
)
@options.models
@options.role_models
@options.caps
@options.as_json
def resume(run: Path, feedback: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Go on with RUN from where it stopped. It keeps its settings, but for the flags given here."""
    from coevo.cli.batch import refuse_batch
    from coevo.cli.watch import watch

    refuse_batch(run)
    changes, words = options.given(flags), "\n".join(feedback) if feedback else None
    watch(lambda report: coevo.resume(run, feedback=words, on_progress=report, **changes), as_json)


@click.command()
@options.sandbox
@options.run_dir
@options.as_json
def demo(run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Evolve a bundled task from recorded replies. Needs no model and no key."""
    from coevo.cli.watch import watch
    from coevo.runs.recording import replaying

    package = Path(coevo.__file__).parent
    in_wheel, in_checkout = package / "tasks" / _DEMO, package.parent / "tasks" / _DEMO
    task = in_wheel if in_wheel.is_dir() else in_checkout
    settings = replaying(task / "recording", coevo.Settings.load(**options.given(flags)))
    say(
        f"Evolving the task {_DEMO} from a recording of model-written replies. No model is called.\n"
        "The sandboxes, the tests and the oracle are live."
    )
    watch(lambda report: coevo.evolve(task, settings, run_dir=run_dir, on_progress=report), as_json)
