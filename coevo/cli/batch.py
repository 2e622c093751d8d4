"""The command that evolves a whole suite."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coevo.cli import options
from coevo.cli.output import show_json
from coevo.errors import InputError, explain

if TYPE_CHECKING:
    from coevo.models.budget import Caps
    from coevo.settings import Settings


class _Remembered(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(['coevo', 'batch', *args])}"
        return super().parse_args(ctx, args)


@click.command(cls=_Remembered)
@click.argument("suite", type=options.PATH)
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
@options.bank
@options.models
@options.role_models
@options.caps
@options.loop
@options.ablations
@options.search
@options.sandbox
@options.variables
@click.option("--run-dir", type=options.PATH, help="The batch's folder. By default, one in coevo-runs/.")
@options.as_json
@click.pass_context
def batch(ctx: click.Context, /, suite: Path, run_dir: Path | None, as_json: bool, **flags: Any) -> None:
    """Evolve a skill for each task in the folder SUITE. Run again, it goes on where it was."""
    from coevo.bank.bank import Bank
    from coevo.batch.folder import BatchFolder, BatchInfo
    from coevo.batch.pools import open_pool
    from coevo.cli import tables
    from coevo.task.task_set import Filters, plan

    filters = Filters(**options.take(flags, "only", "exclude", "category"))
    caps = _caps(**options.take(flags, "max_batch_tokens", "max_batch_cost", "rate_limit"))
    repeats, at_a_time, cluster, dry_run = options.take(
        flags, "repeats", "jobs", "cluster", "dry_run"
    ).values()
    settings, suite = _settings(flags), suite.expanduser().resolve()
    jobs = plan(suite, filters, repeats, settings)
    folder = BatchFolder(run_dir or _default_folder(suite, settings))
    if inside := next((job.path for job in jobs if folder.path.is_relative_to(job.path)), None):
        raise InputError(f"{folder.path} is inside the task {inside}. Name another folder with --run-dir.")
    tables.announce(folder, jobs)
    if dry_run:
        tables.list_jobs(jobs, as_json)
        return
    _check_models(settings, caps, here=cluster is None)
    state = Bank.of(settings, create=True).now().commit if settings.bank else None
    info = BatchInfo(suite=str(suite), settings=settings, command=ctx.meta["command"], bank_state=state)
    with open_pool(cluster, at_a_time) as (pool, at_a_time), folder.held(info):
        from coevo.batch.driver import run_batch

        with tables.watching(folder) as on_change:
            results = run_batch(folder, jobs, caps, pool, at_a_time, on_change)
    if as_json:
        show_json(results.model_dump(mode="json"))
    else:
        tables.summarise(folder, results)
    sys.exit(tables.status(results))


def refuse_batch(folder: Path) -> None:
    from coevo.batch.folder import BatchFolder

    if (found := BatchFolder(folder)).info_file.exists():
        raise InputError(f"{folder} is a batch, which goes on when it is run again: {found.info().command}")


def _settings(flags: dict[str, Any]) -> "Settings":
    """With full paths, since a worker has a working folder of its own."""
    from coevo.settings import Settings

    settings = Settings.load(**options.given(flags))
    docs = [folder.expanduser().resolve() for folder in settings.docs]
    places = {"replay": settings.replay, "bank": settings.bank}
    return settings.updated(
        {"docs": docs, **{n: path and path.expanduser().resolve() for n, path in places.items()}}
    )


def _caps(rate_limit: tuple[str, ...], **caps: Any) -> "Caps":
    from pydantic import ValidationError

    from coevo.models.budget import Caps

    rates = {provider.strip(): rate for provider, _, rate in (text.rpartition("=") for text in rate_limit)}
    try:
        return Caps.model_validate({**caps, "rate_limit": rates})
    except ValidationError as error:
        raise InputError(f"{explain(error)}.") from error


def _check_models(settings: "Settings", caps: "Caps", here: bool) -> None:
    """Keys are needed only where the runs happen."""
    from coevo.models.provider import chosen_models, provider_of, reachable_models

    if settings.replay:
        return
    providers = set(map(provider_of, (reachable_models if here else chosen_models)(settings).values()))
    if unused := sorted(set(filter(None, caps.rate_limit)) - providers):
        raise InputError(
            f"--rate-limit names {unused[0]}, but the models are of {', '.join(sorted(providers))}."
        )


def _default_folder(suite: Path, settings: "Settings") -> Path:
    """The same command finds it again, and an ablation or another model gets its own."""
    from coevo.batch.folder import conditions
    from coevo.files import digest

    return Path(
        "coevo-runs", f"{suite.stem}-batch-{digest(str(suite), json.dumps(conditions(settings)))[:8]}"
    )
