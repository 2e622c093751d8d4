"""The `coevo` command, and its exit statuses."""

import atexit
import gc
from pkgutil import resolve_name
from typing import Any

import click

from coevo.cli.output import Status, say, show_json
from coevo.disk import disk_errors
from coevo.errors import CoevoError, InputError

_LANGGRAPH_NOTE = "During task with name"
_COMMANDS = {
    "bank": ("bank:bank", "Keep skills with their versions, tests and memory."),
    "batch": ("batch:batch", "Evolve a skill for each task of a task set."),
    "check": ("check:check", "Validate tasks, skills and frozen skills."),
    "demo": ("evolve:demo", "Evolve a bundled task from recorded replies."),
    "doctor": ("doctor:doctor", "Say what works here, and how to mend the rest."),
    "eval": ("evaluate:evaluate", "Compare agents with and without a skill."),
    "evolve": ("evolve:evolve", "Evolve a skill for a task."),
    "export": ("export:export", "Export frozen skills with their evidence."),
    "init": ("tasks:init", "Start a task folder."),
    "leaks": ("tasks:leaks", "Say which pages would be kept out of a task's research."),
    "learn": ("learn:learn", "Improve a bank's skills from its logs."),
    "logs": ("learn:logs", "Bring agents' logs into a bank."),
    "report": ("export:report", "Write an HTML page about a run, a batch, an evaluation, a test or a bank."),
    "resume": ("evolve:resume", "Go on with a run from where it stopped."),
    "seal": ("tasks:seal", "Copy a task, with hashes in place of its tests and solution."),
    "skill": ("skill:skill", "Install the skill by which an agent uses coevo."),
    "solve": ("solve:solve", "Do a task with a skill from the bank."),
    "test": ("test:test", "Run the tests, cases and trigger sets that skills carry."),
}


class _LazyGroup(click.Group):
    """Holds only each command's summary, and imports the one that is chosen, so that start-up is quick."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and resolve_name(f"coevo.cli.{_COMMANDS[name][0]}"), rest

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # a batch stores them, to say how it goes on
        for flag in _repeated_flags(self, args, None):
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


def _repeated_flags(command: click.Command, args: list[str], parent: click.Context | None) -> list[str]:
    """Of those that take one value. click keeps the last without a word."""
    ctx = click.Context(command, parent, resilient_parsing=True, **command.context_settings)
    _, rest, order = command.make_parser(ctx).parse_args(list(args))
    if isinstance(command, click.Group) and rest and (inner := command.resolve_command(ctx, rest)[1]):
        return _repeated_flags(inner, rest[1:], ctx)
    single = (p for p in command.params if isinstance(p, click.Option) and not (p.multiple or p.is_flag))
    return [option.opts[0] for option in single if order.count(option) > 1]


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, short_help=summary) for name, (_, summary) in _COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="coevo")
def main() -> None:
    """Give it a task; get back an Agent Skill that has been tested."""


def run() -> None:
    """As a process of its own. Its modules are most of what it holds, and are never garbage."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main(prog_name="coevo")
