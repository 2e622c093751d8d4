"""The `coevo` command, and its exit statuses."""

from typing import Any

import click

from coevo.cli import bank, batch, check, doctor, evaluate, export, learn, logs, report, runs, solve, tasks
from coevo.cli.options import overridden
from coevo.cli.output import Status, say, show_json
from coevo.disk import disk_errors
from coevo.errors import CoevoError, InputError

_LANGGRAPH_NOTE = "During task with name"


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for flag in overridden(self, args):
            say(f"Warning: {flag} takes one value, so only the last that you gave counts.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with disk_errors():
                return super().invoke(ctx)
        except CoevoError as error:
            status = Status.BAD_INPUT if isinstance(error, InputError) else Status.UNAVAILABLE
            say(f"Error: {error}")
            for note in getattr(error, "__notes__", ()):
                if not note.startswith(_LANGGRAPH_NOTE):
                    say(note)
            if ctx.meta.get("json"):
                show_json({"error": str(error)})
            ctx.exit(status)
        except KeyboardInterrupt:
            ctx.exit(Status.INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="coevo")
def main() -> None:
    """Give it a task; get back an Agent Skill that has been tested."""


for command in (
    *(runs.demo, runs.evolve, runs.resume, export.export, report.report),
    *(tasks.init, check.check, tasks.seal, tasks.leaks),
    *(batch.batch, evaluate.evaluate),
    *(bank.bank, solve.solve, logs.logs, learn.learn),
    doctor.doctor,
):
    main.add_command(command)
