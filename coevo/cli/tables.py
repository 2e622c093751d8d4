"""Watching a batch from a terminal: what it will do, a live table, Ctrl-C, and its rates."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from coevo.batch.folder import BatchFolder, Note
from coevo.batch.plan import Job
from coevo.batch.results import Rate, Results, Row, total_cost
from coevo.cli.output import Status, say, show, show_json
from coevo.errors import CoevoError

if TYPE_CHECKING:
    from coevo.batch.driver import OnChange

_GO_ON = "The work is saved. Run the same command again to go on."


def announce(batch: BatchFolder, jobs: Sequence[Job]) -> None:
    tasks = [job for job in jobs if job.repeat == 1]
    say(f"batch: {batch.path}\ntasks: {len(tasks)}, runs: {len(jobs)}")
    for job in tasks:
        if job.refusal:
            say(f"refused: {job.refusal}")
    if offline := [job.name for job in tasks if job.lacks_network]:
        say(f"These ask for a network, which they get only with --network task: {', '.join(offline)}")


def list_jobs(jobs: Sequence[Job], as_json: bool) -> None:
    if as_json:
        show_json([{**vars(job), "path": str(job.path)} for job in jobs])
    else:
        show("\n".join(f"{job.name}/{job.repeat}" for job in jobs if not job.refusal))


@contextmanager
def watching(batch: BatchFolder) -> Iterator["OnChange"]:
    """A line for each run that ends. On a terminal, a table of those under way as well."""
    console = Console(stderr=True)
    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)

    def on_change(results: Results, ended: Sequence[Row], running: dict[Job, Note]) -> None:
        for row in ended:
            if row.outcome != "pending":
                console.print(
                    _line(f"{row.outcome:<14} {row.task}/{row.repeat}: {row.reason}"), soft_wrap=True
                )
        if console.is_terminal:
            live.update(Group(_under_way(running), _line(_tally(results, running))), refresh=True)

    def interrupt(*_: object) -> None:
        live.stop()
        batch.ledger.stop("Interrupted.")  # for a cluster's workers
        say(f"\nInterrupted. {_GO_ON}")
        os._exit(Status.INTERRUPTED)  # runs are safe to kill, and waiting for them could take minutes

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        with live:
            yield on_change
    except CoevoError as error:
        error.add_note(_GO_ON)
        raise
    finally:
        signal.signal(signal.SIGINT, previous)


def summarise(batch: BatchFolder, results: Results) -> None:
    runs = _table("run", "outcome", numbers=("rounds", "oracle calls", "tokens", "cost", "seconds"))
    for row in results.runs:
        figures = row.rounds, row.oracle_calls, f"{row.tokens:,}", _dollars(row.cost), round(row.seconds)
        runs.add_row(_line(f"{row.task}/{row.repeat}"), row.outcome, *map(str, figures))
    rates = _table("verified", numbers=("runs", "rate"))
    for label, group in (
        ("by round {}", results.by_round),
        ("by oracle call {}", results.by_oracle_call),
        ("in {}", results.by_category),
    ):
        for key, rate in group.items():
            rates.add_row(_line(label.format(key)), f"{rate.count}/{rate.of}", f"{rate.rate:.1%}")
    Console().print(runs, "", rates, "")
    for ending, tasks in (("refused", results.refused), ("capped", results.capped)):
        if tasks:
            show(f"{ending}, and counted as not verified: {', '.join(tasks)}")
    show(
        f"{_tally(results, {})}\n"
        f"suite precision: {_share(results.suite_precision)}, recall: {_share(results.suite_recall)}\n"
        f"verified within {results.oracle_tries} oracle calls: {_share(results.verified_within_tries)}. "
        "This is no fresh rerun.\n"
        f"results: {batch.results_file}, and {batch.table_file.name} beside it"
    )
    if results.capped or "error" in results.outcomes:
        show(f"{_GO_ON[:-1]}, with a higher cap or the error mended.")


def status(results: Results) -> Status:
    if "error" in results.outcomes:
        return Status.UNAVAILABLE
    if set(results.outcomes) == {"refused"}:
        return Status.BAD_INPUT
    return Status.SUCCEEDED if all(row.passed for row in results.runs) else Status.DID_NOT_PASS


def _under_way(running: dict[Job, Note]) -> Table:
    table = _table("run", "step", numbers=("round", "oracle calls", "tokens", "cost"))
    for job, note in running.items():
        figures = note.revisions + 1, note.oracle_calls, f"{note.tokens:,}", _dollars(note.cost)
        steps = " + ".join(note.steps).replace("_", " ")
        table.add_row(_line(f"{job.name}/{job.repeat}"), steps, *map(str, figures))
    return table


def _tally(results: Results, running: dict[Job, Note]) -> str:
    counts = ", ".join(f"{count} {ending}" for ending, count in sorted(results.outcomes.items()))
    rows = {(row.task, row.repeat): row for row in results.runs}
    spending: list[Row | Note] = [
        *(rows | {(job.name, job.repeat): n for job, n in running.items()}).values()
    ]
    tokens, cost = sum(each.tokens for each in spending), total_cost([each.cost for each in spending])
    return f"{counts}; tokens: {tokens:,}, cost: {_dollars(cost)}"


def _table(*words: str, numbers: Sequence[str]) -> Table:
    columns = [Column(name, overflow="fold") for name in words]
    return Table(*columns, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)


def _line(text: str) -> Text:
    """The first line of others' text, which must be neither markup nor a terminal's command."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in text.partition("\n")[0]))


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}"


def _share(rate: Rate) -> str:
    return "none judged" if rate.rate is None else f"{rate.count}/{rate.of} ({rate.rate:.1%})"
