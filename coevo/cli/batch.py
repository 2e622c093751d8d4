"""`coevo batch`: what it will do, a live table of its runs, and its rates."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table

from coevo.batch.driver import Batch, BatchOptions, OnChange
from coevo.batch.folder import BatchFolder, Note
from coevo.batch.results import BatchResults, Row, total_cost
from coevo.cli import options
from coevo.cli.output import Status, finish, say, show, show_json, show_result
from coevo.cli.terminal import GO_ON, after_cap, interruptible, line, steps_label, table
from coevo.models.prices import price_warnings
from coevo.runs.records import Rate
from coevo.task.task_set import Job


@click.command()
@click.argument("suite", metavar="TASK_SET", type=options.PATH)
@options.filters
@click.option("--repeats", type=click.IntRange(1, 100), default=1, help="Runs of each task.")
@click.option("--jobs", type=click.IntRange(1, 4096), help="Runs at a time: 4, or a cluster's threads.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--max-batch-tokens", type=int, help="Cap on tokens over all runs.")
@click.option("--max-batch-cost", type=float, metavar="USD", help="Cap on cost over all runs.")
@options.repeatable("--rate-limit", "[PROVIDER=]N", "Requests a minute to a provider, over all runs.")
@click.option("--dry-run", is_flag=True, help="List the runs, and start none.")
@options.evolving
@click.option("--run-dir", type=options.PATH, help="The batch's folder. By default, one in coevo-runs/.")
@options.as_json
def batch(suite: Path, run_dir: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Evolve a skill for each task in the folder TASK_SET. Run again, it goes on where it was."""
    chosen = options.take(flags, *BatchOptions.model_fields)
    rates = (text.rpartition("=") for text in chosen["rate_limit"])
    chosen["rate_limit"] = {provider.strip(): rate for provider, _, rate in rates}
    planned = Batch(suite, options.settings(flags), run_dir, **chosen)
    _announce(planned)
    if dry_run:
        names = (f"{job.name}/{job.repeat}" for job in planned.jobs if not job.refusal)
        show_result([vars(job) for job in planned.jobs], "\n".join(names), as_json)
        return
    typed = shlex.join(["coevo", *click.get_current_context().meta["arguments"]])
    results = planned.run(f"cd {shlex.quote(str(Path.cwd()))} && {typed}", _watching(planned.folder))
    if as_json:
        show_json(results)
    else:
        _show_results(planned.folder, results)
    if "error" in results.outcomes:
        sys.exit(Status.UNAVAILABLE)
    if set(results.outcomes) == {"refused"}:
        sys.exit(Status.BAD_INPUT)
    finish(all(row.passed for row in results.runs))


def _announce(batch: Batch) -> None:
    tasks = [job for job in batch.jobs if job.repeat == 1]
    say(f"batch: {batch.folder.path}\ntasks: {len(tasks)}, runs: {len(batch.jobs)}")
    for warning in price_warnings(batch.settings):
        say(f"Warning: {warning}")
    for refusal in (job.refusal for job in tasks if job.refusal):
        say(f"refused: {refusal}")
    if offline := [job.name for job in tasks if job.lacks_network]:
        say(f"These ask for a network, which they get only with --network task: {', '.join(offline)}")


@contextmanager
def _watching(batch: BatchFolder) -> Iterator[OnChange]:
    """A line for each run that ends. On a terminal, a table of those under way as well."""
    console = Console(stderr=True)
    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)

    def on_change(results: BatchResults, ended: Sequence[Row], running: dict[Job, Note]) -> None:
        for row in (row for row in ended if row.outcome != "pending"):
            console.print(line(f"{row.outcome:<14} {row.task}/{row.repeat}: {row.reason}"), soft_wrap=True)
        if console.is_terminal:
            live.update(Group(_under_way(running), line(_tally(results, running))), refresh=True)

    def wind_up() -> str:
        live.stop()
        batch.budget.stop("Interrupted.")  # for a cluster's workers
        return GO_ON

    with interruptible(wind_up), live:
        yield on_change


def _show_results(batch: BatchFolder, results: BatchResults) -> None:
    runs = table("run", "outcome", numbers=("rounds", "oracle calls", "tokens", "cost", "seconds"))
    for row in results.runs:
        figures = row.rounds, row.oracle_calls, f"{row.tokens:,}", _dollars(row.cost), round(row.seconds)
        runs.add_row(line(f"{row.task}/{row.repeat}"), row.outcome, *map(str, figures))
    rates = table("verified", numbers=("runs", "rate"))
    groups: list[dict[Any, Rate]] = [results.by_round, results.by_oracle_call, results.by_category]
    for label, group in zip(("by round", "by oracle call", "in"), groups, strict=True):
        for key, rate in group.items():
            rates.add_row(line(f"{label} {key}"), f"{rate.count}/{rate.of}", f"{rate.rate:.1%}")
    Console().print(runs, "", rates, "")
    for ending, tasks in (("refused", results.refused), ("capped", results.capped)):
        if tasks:
            show(f"{ending}, and counted as not verified: {', '.join(tasks)}")
    show(
        f"{_tally(results, {})}\n"
        f"suite precision: {_share(results.suite_precision)}, recall: {_share(results.suite_recall)}\n"
        f"verified within {results.oracle_tries} oracle calls: {_share(results.verified_within_tries)}. "
        "This is no fresh rerun: `coevo eval` makes one.\n"
        f"results: {batch.results_file}, and {batch.table_file.name} beside it"
    )
    if results.capped:
        show(after_cap("the same command again."))
    if "error" in results.outcomes:
        show("To try the runs with an error again, mend its cause and run the same command.")


def _under_way(running: dict[Job, Note]) -> Table:
    rows = table("run", "step", numbers=("round", "oracle calls", "tokens", "cost"))
    for job, note in running.items():
        figures = note.revisions + 1, note.oracle_calls, f"{note.tokens:,}", _dollars(note.cost)
        rows.add_row(line(f"{job.name}/{job.repeat}"), steps_label(note.steps), *map(str, figures))
    return rows


def _tally(results: BatchResults, running: dict[Job, Note]) -> str:
    counts = ", ".join(f"{count} {ending}" for ending, count in sorted(results.outcomes.items()))
    notes = {(job.name, job.repeat): note for job, note in running.items()}
    spending = [notes.get((row.task, row.repeat), row) for row in results.runs]
    tokens, cost = sum(each.tokens for each in spending), total_cost([each.cost for each in spending])
    return f"{counts}; tokens: {tokens:,}, cost: {_dollars(cost)}"


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}"


def _share(rate: Rate) -> str:
    return "none judged" if rate.rate is None else f"{rate.count}/{rate.of} ({rate.rate:.1%})"
