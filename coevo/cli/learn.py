"""`coevo learn`."""

from collections.abc import Iterator
from typing import Any

import click

from coevo.bank.bank import Bank
from coevo.bank.records import Decision
from coevo.cli import options
from coevo.cli.output import finish, say, show, show_json
from coevo.cli.terminal import GO_ON, interruptible
from coevo.learning import driver


@click.command(context_settings={"show_default": True})
@options.bank
@click.option("--min-failures", type=click.IntRange(2), default=3, help="Failed logs that it takes.")
@click.option("--min-users", type=click.IntRange(1), default=2, help="Users that they must be of.")
@click.option("--trials", type=click.IntRange(1, 20), default=1, help="Tries of each version on each case.")
@click.option("--dry-run", is_flag=True, help="Show the diffs that a model proposes. Test and store nothing.")
@options.models
@options.caps
@options.replay
@options.running_skills
@options.as_json
def learn(as_json: bool, **flags: Any) -> None:
    """Improve a bank's skills from its logs. Only what proves better is published."""
    chosen = driver.Options(**options.take(flags, "min_failures", "min_users", "trials", "dry_run"))
    settings, decisions = options.settings(flags), []
    with interruptible(lambda: GO_ON):
        for decision in driver.learn(Bank.of(settings), settings, chosen):
            decisions.append(decision)
            (say if as_json else show)("\n".join(_lines(decision)))
    if as_json:
        show_json(decisions)
    elif not decisions:
        show("The logs hold no new failure. Bring more in with `coevo logs import`.")
    finish(all(each.status != "unfinished" for each in decisions))


def _lines(decision: Decision) -> Iterator[str]:
    subject = decision.skill or f"no skill ({' '.join(decision.request.split())[:60]})"
    status = "pending" if decision.status == "candidate" else decision.status
    yield f"{subject}: {'' if decision.action == 'skip' else f'{decision.action}, '}{status}"
    yield f"  why       {decision.reason}"
    if decision.cited:
        yield f"  evidence  {', '.join(decision.cited)}"
    if decision.gate:
        yield f"  gate      {decision.gate}"
    if decision.candidate:
        yield f"  see it    coevo bank show {decision.candidate}"
    if decision.status == "proposed":
        yield decision.diff
