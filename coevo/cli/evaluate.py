"""`coevo eval`: a line for each rollout, and a table for each agent and model."""

import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import Status, finish, say, show, show_json
from coevo.cli.terminal import GO_ON, interruptible, line, table
from coevo.evaluation import summary_text
from coevo.evaluation.records import Evaluation, RolloutResult
from coevo.models.prices import price_warnings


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
@click.option("--preload", is_flag=True, help="One more arm for each skill, whose agent is handed SKILL.md.")
@options.repeatable(
    "--memory", "PATH", "An arm with the raw trajectories of this earlier work.", options.PATH
)
@click.option("--agent", "agents", type=options.AGENT, multiple=True, help="Who works. By default, coevo.")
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
@options.pass_threshold
@click.option("--replay", type=options.PATH, help="Take replies from this evaluation, and call no model.")
@options.sandbox
@options.variables
@options.network
@click.option("--run-dir", type=options.PATH, help="The evaluation's folder. By default, one in coevo-runs/.")
@click.option(
    "--fail-on", type=click.Choice(["harms"]), help="Exit with status 1 if an arm has this verdict."
)
@click.option("--dry-run", is_flag=True, help="Say what it is likely to cost, and do nothing.")
@options.as_json
def evaluate(task: Path, run_dir: Path | None, fail_on: str | None, as_json: bool, **flags: Any) -> None:
    """Compare fresh agents with and without a skill on TASK, or on a folder of tasks.

    --skill, --memory, --agent and --model may each be repeated. Run again, it goes on where it was.
    """
    names = "skills preload agents models labels label_model instances repeats jobs only exclude category"
    choices = options.take(flags, *names.split())
    choices |= {"memories": flags.pop("memory"), "dry_run": flags.pop("dry_run")}
    settings, display = options.settings(flags), _Display()
    for warning in price_warnings(settings, choices["models"] or [settings.model_for("fresh_agent")]):
        say(f"Warning: {warning}")
    with interruptible(lambda: GO_ON):
        results = coevo.evaluate(
            task, settings, **choices, run_dir=run_dir, on_start=display.start, on_rollout=display.add
        )
    if as_json:
        show_json(results)
    elif results.estimate:
        show(f"Likely, for what is left: {results.estimate}.")
    else:
        display.summarise(results)
    failing = [
        score.arm for score in results.scores if score.difference and score.difference.verdict == fail_on
    ]
    if failing:
        say(f"Failed, by --fail-on {fail_on}: {', '.join(dict.fromkeys(failing))}.")
    if any(score.errors for score in results.scores):
        sys.exit(Status.UNAVAILABLE)
    finish(not (results.stopped or failing))


class _Display:
    def start(self, folder: Path, planned: int) -> None:
        self._folder, self._planned, self._ended = folder, planned, count(1)
        say(f"evaluation: {folder}\nrollouts: {planned}")

    def add(self, rollout: RolloutResult) -> None:
        who = rollout.model if rollout.agent == "coevo" else f"{rollout.agent} on {rollout.model}"
        what = f"{rollout.case}, {rollout.arm}, {who}" + (rollout.reason and f": {rollout.reason}")
        number = f"{next(self._ended):>{len(str(self._planned))}}/{self._planned}"
        say(f"{number} {rollout.outcome:<6} {line(what)}")

    def summarise(self, results: Evaluation) -> None:
        for part in summary_text.tables(results):
            scores = part.scores
            show(f"\n{part.caption}")
            show(table(["arm"], summary_text.COLUMNS, [[s.arm, *summary_text.figures(s)] for s in scores]))
            for score in scores:
                if comparison := summary_text.comparison(score):
                    show(f"{score.arm}: {comparison}")
            for score in scores:
                if score.modes:
                    show(f"{score.arm}, {results.labels}: {summary_text.labels(score)}")
        show("\n".join(["", *summary_text.notes(results)]))
        show(f"More: coevo report {shlex.quote(str(self._folder))}")
