"""`coevo eval`."""

import sys
from pathlib import Path
from typing import Any

import click

import coevo
from coevo.cli import options
from coevo.cli.evaluation_output import Watcher
from coevo.cli.output import Status, show_json
from coevo.cli.terminal import GO_ON, interruptible


@click.command("eval")
@click.argument("task", type=options.PATH)
@click.option(
    "--skill",
    "skills",
    type=options.PATH,
    multiple=True,
    required=True,
    help="An arm with this skill, or with those of this run or batch. {task} stands for the task's name.",
)
@click.option(
    "--preload", is_flag=True, help="For each skill, one more arm, whose agent is handed SKILL.md at once."
)
@click.option(
    "--memory",
    "memories",
    type=options.PATH,
    multiple=True,
    help="An arm with the raw trajectories of this run, batch, evaluation or folder.",
)
@click.option("--model", "models", multiple=True, metavar="PROVIDER/NAME", help="A model for the agent.")
@click.option("--labels/--no-labels", default=True, help="Have a model say why each rollout went as it did.")
@click.option("--label-model", metavar="MODEL", help="By default the referee's, or else the first --model.")
@options.api_base
@click.option("--instances/--no-instances", default=True, help="Also try the task's hidden instances.")
@click.option("--repeats", type=click.IntRange(1, 100), default=6, show_default=True, help="Rollouts a case.")
@click.option("--jobs", type=click.IntRange(1, 256), default=4, show_default=True, help="Rollouts at a time.")
@click.option("--max-turns", type=int, help="Replies that an agent may use.")
@options.filters
@options.caps
@click.option("--replay", type=options.PATH, help="Take replies from this evaluation, and call no model.")
@options.sandbox
@options.variables
@options.network
@click.option("--run-dir", type=options.PATH, help="The evaluation's folder. By default, one in coevo-runs/.")
@options.as_json
def evaluate(task: Path, run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Compare fresh agents with and without a skill on TASK, or on a folder of tasks.

    --skill, --memory and --model may each be given several times. Run again, it goes on where it was.
    """
    names = "skills memories preload models labels label_model instances repeats jobs only exclude category"
    choices = options.take(flags, *names.split())
    settings, watcher = options.settings(flags), Watcher()
    with interruptible(lambda: GO_ON):
        results = coevo.evaluate(
            task, settings, **choices, run_dir=run_dir, on_start=watcher.start, on_rollout=watcher.add
        )
    if as_json:
        show_json(results.model_dump(mode="json"))
    else:
        watcher.summarise(results)
    if any(score.errors for score in results.scores):
        sys.exit(Status.UNAVAILABLE)
    sys.exit(Status.DID_NOT_PASS if results.stopped else Status.SUCCEEDED)
