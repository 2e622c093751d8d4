"""`coevo batch`: what it will do, a live table of its runs, and its rates."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from coevo.batch.driver import Batch, BatchOptions, OnChange
from coevo.batch.folder import BatchFolder, Note
from coevo.batch.results import BatchResults, Row, total_cost, where_it_rises
from coevo.cli import options
from coevo.cli.output import Status, finish, say, show, show_json, show_result
from coevo.cli.terminal import GO_ON, after_cap, clock, interruptible, line, steps_label, table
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
@click.option("--dry-run", is_flag=True, help="List the runs and their likely cost, and start none.")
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
        each = planned.estimates()
        show_result(
            [{**vars(job), "estimate": each.get(job)} for job in planned.jobs], "\n".join(names), as_json
        )
        say(f"Likely, for the {len(each)} runs that are left: {planned.estimate(each.values())}.")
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

    building: set[Job] = set()

    def on_change(results: BatchResults, ended: Sequence[Row], running: dict[Job, Note]) -> None:
        for row in (row for row in ended if row.outcome != "pending"):
            console.print(line(f"{row.outcome:<14} {row.task}/{row.repeat}: {row.reason}"), soft_wrap=True)
        if not console.is_terminal:
            for job in (
                job for job, note in running.items() if "build" in note.steps and job not in building
            ):
                console.print(line(f"{'building':<14} {job.name}/{job.repeat}: its image"), soft_wrap=True)
                building.add(job)
        else:
            live.update(Text(f"{_under_way(running)}\n{_tally(results, running)}"), refresh=True)

    def wind_up() -> str:
        live.stop()
        batch.budget.stop("Interrupted.")  # for a cluster's workers
        return GO_ON

    with interruptible(wind_up), live:
        yield on_change


def _show_results(batch: BatchFolder, results: BatchResults) -> None:
    repeats = any(row.repeat > 1 for row in results.runs)
    runs = [
        [
            f"{r.task}/{r.repeat}" if repeats else r.task,
            r.outcome,
            r.rounds,
            r.oracle_calls,
            r.tokens,
            _cell(r.cost),
            round(r.seconds),
        ]
        for r in results.runs
    ]
    groups: dict[str, dict[Any, Rate]] = {
        "by round": where_it_rises(results.by_round),
        "by oracle call": where_it_rises(results.by_oracle_call),
        "in": results.by_category if len(results.by_category) > 1 else {},
    }
    rates = [
        [f"{label} {key}", f"{rate.count}/{rate.of}", f"{rate.rate:.1%}"]
        for label, group in groups.items()
        for key, rate in group.items()
    ]
    show(table(["run", "outcome"], ["rounds", "oracle", "tokens", "cost", "seconds"], runs) + "\n")
    if rates:
        show(table(["verified"], ["runs", "rate"], rates) + "\n")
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


def _under_way(running: dict[Job, Note]) -> str:
    rows = [
        [
            f"{job.name}/{job.repeat}",
            steps_label(note.steps),
            note.tokens,
            _cell(note.cost),
            clock(note.seconds),
        ]
        for job, note in running.items()
    ]
    return table(["run", "doing"], ["tokens", "cost", "time"], rows)


def _cell(cost: float | None) -> str:
    return f"${cost:.2f}" if cost else "-"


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
