"""`coevo eval`."""

import sys
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.output import Status, say, show_json
from coevo.errors import InputError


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
@click.option("--labels/--no-labels", default=True, help="Have a model say why each trial went as it did.")
@click.option("--label-model", metavar="MODEL", help="By default the referee's, or else the first --model.")
@options.api_base
@click.option("--instances/--no-instances", default=True, help="Also try the task's hidden instances.")
@click.option("--repeats", type=click.IntRange(1, 100), default=6, show_default=True, help="Trials a case.")
@click.option("--jobs", type=click.IntRange(1, 256), default=4, show_default=True, help="Trials at a time.")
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
    from coevo.cli import comparison
    from coevo.evaluation import driver
    from coevo.evaluation.folder import EvaluationFolder
    from coevo.evaluation.plan import make_plan
    from coevo.models.provider import HOW_TO_SET_A_MODEL
    from coevo.settings import Settings
    from coevo.task.task_set import Filters

    filters = Filters(**options.take(flags, "only", "exclude", "category"))
    arms = options.take(flags, "skills", "memories", "instances", "preload")
    effort = options.take(flags, "repeats", "jobs")
    models, labels, label_model = options.take(flags, "models", "labels", "label_model").values()
    settings, task = Settings.load(**options.given(flags)), task.expanduser().resolve()
    if not (models := models or tuple(filter(None, [settings.model_for("fresh_agent")]))):
        raise InputError(f"No model is set. {HOW_TO_SET_A_MODEL}")
    label_model = (label_model or settings.referee_model or models[0]) if labels else None
    plan = make_plan(task, filters, models=models, settings=settings, **arms)
    folder = EvaluationFolder(run_dir or Path("coevo-runs", f"{task.stem}-eval-{plan.design.digest[:8]}"))
    plan.require_outside(folder.path)
    planned = len(list(plan.keys(effort["repeats"])))
    say(f"evaluation: {folder.path}\ntrials: {planned}")
    with comparison.watching(planned) as on_trial:
        results = driver.evaluate(
            plan, folder, settings, label_model=label_model, on_trial=on_trial, **effort
        )
    if as_json:
        show_json(results.model_dump(mode="json"))
    else:
        comparison.summarise(folder, results)
    if any(score.errors for score in results.scores):
        sys.exit(Status.UNAVAILABLE)
    sys.exit(Status.DID_NOT_PASS if results.stopped else Status.SUCCEEDED)
