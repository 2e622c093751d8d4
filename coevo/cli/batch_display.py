"""Watching a batch from a terminal: what it will do, a live table, Ctrl-C, and its rates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table

from coevo.batch.driver import Batch, OnChange
from coevo.batch.folder import BatchFolder, Note
from coevo.batch.results import BatchResults, Row, total_cost
from coevo.cli.output import say, show
from coevo.cli.terminal import GO_ON, after_cap, interruptible, line, steps_label, table
from coevo.runs.records import Rate
from coevo.task.task_set import Job


def announce(batch: Batch) -> None:
    tasks = [job for job in batch.jobs if job.repeat == 1]
    say(f"batch: {batch.folder.path}\ntasks: {len(tasks)}, runs: {len(batch.jobs)}")
    for job in tasks:
        if job.refusal:
            say(f"refused: {job.refusal}")
    if offline := [job.name for job in tasks if job.lacks_network]:
        say(f"These ask for a network, which they get only with --network task: {', '.join(offline)}")


@contextmanager
def watching(batch: BatchFolder) -> Iterator[OnChange]:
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


def summarise(batch: BatchFolder, results: BatchResults) -> None:
    runs = table("run", "outcome", numbers=("rounds", "oracle calls", "tokens", "cost", "seconds"))
    for row in results.runs:
        figures = row.rounds, row.oracle_calls, f"{row.tokens:,}", _dollars(row.cost), round(row.seconds)
        runs.add_row(line(f"{row.task}/{row.repeat}"), row.outcome, *map(str, figures))
    rates = table("verified", numbers=("runs", "rate"))
    for label, group in (
        ("by round {}", results.by_round),
        ("by oracle call {}", results.by_oracle_call),
        ("in {}", results.by_category),
    ):
        for key, rate in group.items():
            rates.add_row(line(label.format(key)), f"{rate.count}/{rate.of}", f"{rate.rate:.1%}")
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
    rows = {(row.task, row.repeat): row for row in results.runs}
    spending: list[Row | Note] = [
        *(rows | {(job.name, job.repeat): n for job, n in running.items()}).values()
    ]
    tokens, cost = sum(each.tokens for each in spending), total_cost([each.cost for each in spending])
    return f"{counts}; tokens: {tokens:,}, cost: {_dollars(cost)}"


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}"


def _share(rate: Rate) -> str:
    return "none judged" if rate.rate is None else f"{rate.count}/{rate.of} ({rate.rate:.1%})"
