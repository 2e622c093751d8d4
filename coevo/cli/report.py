"""`coevo report`."""

from pathlib import Path

import click

from coevo.cli import options
from coevo.cli.output import show_result
from coevo.report.page import write_report


@click.command()
@click.argument("folder", metavar="RUN", type=options.PATH)
@click.option("--to", type=options.PATH, help="The file to write. By default, report.html in RUN.")
@options.as_json
def report(folder: Path, to: Path | None, as_json: bool) -> None:
    """Write one HTML page, which needs no network, about a run, a batch, an evaluation or a bank."""
    file = write_report(folder, to)
    show_result({"report": file}, str(file), as_json)
