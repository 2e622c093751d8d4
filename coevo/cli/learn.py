"""`coevo learn` and `logs`: the commands that improve skills from agents' logs."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from coevo.bank.bank import Bank
from coevo.bank.records import Decision
from coevo.cli import options
from coevo.cli.output import Status, finish, say, show, show_json, show_result
from coevo.cli.terminal import GO_ON, interruptible
from coevo.errors import UnavailableError
from coevo.learning import driver
from coevo.learning.log_import import Report, import_logs, user_name
from coevo.logs.discovery import scan

_STATUSES = ("added", "updated", "unchanged")


@click.command(context_settings={"show_default": True})
@options.bank
@click.option("--min-failures", type=click.IntRange(2), default=3, help="Failed logs that it takes.")
@click.option("--min-users", type=click.IntRange(1), default=2, help="Users that they must be of.")
@click.option("--trials", type=click.IntRange(1, 20), default=1, help="Rollouts of each version on a case.")
@click.option("--dry-run", is_flag=True, help="Show the diffs that a model proposes. Test and store nothing.")
@options.agent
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


@click.group()
def logs() -> None:
    """Bring agents' logs into a bank, for `coevo learn`."""


@logs.command("import")
@click.argument("paths", type=options.PATH, nargs=-1, required=True, metavar="PATH...")
@options.bank
@click.option("--user", metavar="NAME", help="Whose logs they are. By default, a pseudonym.")
@click.option("--outcome", type=click.Choice(["success", "failure"]), help="Your label for all the sessions.")
@click.option("--model", "referee_model", metavar="MODEL", help="Labels sessions. By default, the referee's.")
@click.option("--labels/--no-labels", default=True, help="Have a model label them, if one is set.")
@options.api_base
@options.caps
@options.as_json
def import_(paths: tuple[Path, ...], labels: bool, as_json: bool, **flags: Any) -> None:
    """Store the sessions at each PATH in a bank, with secrets and home paths taken out.

    A PATH is a log of Claude Code, Codex or Gemini CLI, an ATIF file, or a folder with such logs, Harbor's
    trials or coevo's own runs at any depth. Importing twice adds nothing.
    """
    found, user, outcome = scan(paths), user_name(flags.pop("user")), flags.pop("outcome")
    settings = options.settings(flags)
    settings = settings if labels else settings.updated({"model": None, "referee_model": None})
    bank = Bank.of(settings, create=True)
    report = import_logs(found, bank, settings, user, outcome, say)
    for reason in report.unread:
        say(f"Not read: {reason}")
    if report.stopped:
        say(f"Labelling stopped. {report.stopped}")
    show_result(_document(report), "\n".join(_import_lines(report)), as_json)
    if isinstance(report.stopped, UnavailableError):
        sys.exit(Status.UNAVAILABLE)
    unlabelled = report.unlabelled and settings.model_for("referee")
    finish(not (report.unread or unlabelled))


def _document(report: Report) -> dict[str, Any]:
    sessions = report.sessions.values()
    return {
        **{status: sum(session.status == status for session in sessions) for status in _STATUSES},
        "unlabelled": len(report.unlabelled),
        "unreadable_lines": sum(session.passed_over.unreadable for session in sessions),
        "unknown_records": sum(session.passed_over.unknown for session in sessions),
        "unread": report.unread,
        "stopped": report.stopped and str(report.stopped),
        "sessions": list(sessions),
    }


def _import_lines(report: Report) -> Iterator[str]:
    counts, sessions = _document(report), report.sessions.values()
    outcomes = (s.outcome + (" (model-labelled)" if s.outcome_source == "model" else "") for s in sessions)
    yield "sessions: " + ", ".join(f"{counts[status]} {status}" for status in _STATUSES)
    yield f"outcomes: {_tally(Counter(outcomes))}"
    uses = [(skill, each.id) for each in sessions for skill in each.skills]
    counted = Counter(skill for skill, session in uses if (skill, session) not in report.repeats)
    yield f"skills: {_tally(counted) or ('no new use' if uses else 'none used')}"
    if repeated := len(uses) - counted.total():
        yield f"uses that a fork or a copy repeats, and that are not counted again: {repeated}"
    lines, records = counts["unreadable_lines"], counts["unknown_records"]
    if lines or records:
        yield f"passed over: {lines} cut off or damaged, {records} of an unknown type"
    if report.unlabelled:
        yield f"without an outcome: {len(report.unlabelled)}. Import again with --outcome or --model."


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
