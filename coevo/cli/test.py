"""`coevo test`: each skill's results as they come, and then the counts."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

import coevo
from coevo.cli import options
from coevo.cli.output import Status, say, show, show_result
from coevo.cli.terminal import GO_ON, interruptible, wrapped
from coevo.testing import summary_text
from coevo.testing.find import shown
from coevo.testing.records import Outcome, SkillResult

_STATUS: dict[Outcome, Status] = {
    "passed": Status.SUCCEEDED,
    "failed": Status.DID_NOT_PASS,
    "bad input": Status.BAD_INPUT,
    "unavailable": Status.UNAVAILABLE,
}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--against", metavar="DIR|GIT_REF", help="Compare with this version. Only a regression fails.")
@click.option("--no-model", is_flag=True, help="Run only what is free: tests/ and frozen suites.")
@click.option("--dry-run", is_flag=True, help="List what would run and what is cached. Write nothing.")
@click.option("--rerun", is_flag=True, help="Pay again for what is cached.")
@click.option("--junit", type=options.PATH, metavar="FILE", help="Write the results as JUnit XML.")
@click.option("--markdown", type=options.PATH, metavar="FILE", help="Write the results as Markdown.")
@click.option("--task", type=options.PATH, help="A frozen skill's task. {task} stands for the task's name.")
@options.cases
@options.agent
@options.models
@options.judge_model
@options.max_turns
@options.caps
@options.running_skills
@click.option("--run-dir", type=options.PATH, help="The cache's folder. By default, coevo-runs/test.")
@options.as_json
def test(paths: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Run all that the skills under PATH carry: tests/, cases, frozen suites and trigger sets.

    What has not changed is not paid for again. The exit status is 1 if a test failed.
    """
    choices = options.take(
        flags, "against", "no_model", "dry_run", "rerun", "junit", "markdown", "task", "run_dir"
    )

    def on_skill(skill: SkillResult) -> None:
        if not as_json:
            show(wrapped("\n".join([*summary_text.skill_lines(skill, choices["dry_run"]), ""])))

    with interruptible(lambda: f"{GO_ON} Leave out --rerun." if choices["rerun"] else GO_ON):
        results = coevo.run_tests(
            paths, options.settings(flags), **choices, on_progress=say, on_skill=on_skill
        )
    lines = list(summary_text.closing_lines(results))
    if any(part.rollouts for skill in results.skills for part in skill.parts):
        lines.append(f"More: coevo report {shlex.quote(str(shown(results.folder)))}")
    show_result(results, "\n".join(lines), as_json)
    for error in results.errors:
        say(f"Error: {error}")
    if results.outcome == "bad input" and not results.errors:
        say("Error: No test could be run.")
    sys.exit(_STATUS[results.outcome])
