"""`coevo batch`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from coevo.batch.driver import Batch, BatchOptions
from coevo.cli import batch_display, options
from coevo.cli.output import Status, finish, show_json, show_result


class _Remembered(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(['coevo', 'batch', *args])}"
        return super().parse_args(ctx, args)


@click.command(cls=_Remembered)
@click.argument("suite", metavar="TASK_SET", type=options.PATH)
@options.filters
@click.option("--repeats", type=click.IntRange(1, 100), default=1, help="Runs of each task.")
@click.option(
    "--jobs", type=click.IntRange(1, 4096), help="Runs at a time. By default 4, or a cluster's threads."
)
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--max-batch-tokens", type=int, help="Cap on tokens over all runs.")
@click.option("--max-batch-cost", type=float, metavar="USD", help="Cap on cost over all runs.")
@click.option(
    "--rate-limit",
    multiple=True,
    metavar="[PROVIDER=]N",
    help="Requests a minute to a provider, over all runs.",
)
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
    batch_display.announce(planned)
    if dry_run:
        names = (f"{job.name}/{job.repeat}" for job in planned.jobs if not job.refusal)
        show_result([vars(job) for job in planned.jobs], "\n".join(names), as_json)
        return
    results = planned.run(click.get_current_context().meta["command"], batch_display.watching(planned.folder))
    if as_json:
        show_json(results)
    else:
        batch_display.summarise(planned.folder, results)
    if "error" in results.outcomes:
        sys.exit(Status.UNAVAILABLE)
    if set(results.outcomes) == {"refused"}:
        sys.exit(Status.BAD_INPUT)
    finish(all(row.passed for row in results.runs))
