"""Flags that several commands share. A flag that is left out leaves its setting alone."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from coevo.bank.bank import Bank
    from coevo.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """As in a shell, a `~` that names no user is part of a name."""
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser would raise)
        return super().convert(path.absolute() if str(path).startswith("~") else path, param, ctx)


PATH = _Path(path_type=Path)


def _group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _note_json(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value  # so that an error is a JSON document too
    return value


def overridden(command: click.Command, args: list[str], parent: click.Context | None = None) -> list[str]:
    """The flags that take one value, and are given several. click keeps the last without a word."""
    ctx = click.Context(command, parent, resilient_parsing=True, **command.context_settings)
    _, rest, order = command.make_parser(ctx).parse_args(list(args))
    if isinstance(command, click.Group) and rest and (inner := command.get_command(ctx, rest[0])):
        return overridden(inner, rest[1:], ctx)
    single = (p for p in command.params if isinstance(p, click.Option) and not (p.multiple or p.is_flag))
    return [option.opts[0] for option in single if order.count(option) > 1]


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}


def open_bank(flags: dict[str, Any], create: bool = False) -> "tuple[Bank, Settings]":
    from coevo.bank.bank import Bank
    from coevo.settings import Settings

    settings = Settings.load(**given(flags))
    return Bank.of(settings, create), settings


def take(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove the flags that are no settings."""
    return {name: flags.pop(name) for name in names}


as_json = click.option(
    "--json", "as_json", is_flag=True, callback=_note_json, help="Print one JSON document on standard output."
)
run_dir = click.option(
    "--run-dir", type=PATH, help="A new folder for the run. By default, one in coevo-runs/."
)
bank = click.option("--bank", type=PATH, metavar="DIR", help="The skill bank's folder.")
api_base = click.option("--api-base", metavar="URL", help="The address of the models' server.")
network = click.option(
    "--network",
    type=click.Choice(["none", "task", "all"]),
    help="Network for roles and skills: never, unless the task forbids it, or always.",
)
inputs = click.option(
    "--inputs",
    type=PATH,
    multiple=True,  # so that a second is refused, and not dropped
    metavar="FOLDER",
    help="The inputs of a job that is given in words. They are never changed.",
)
own_files = _group(
    inputs,
    click.option(
        "--example",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="A sample of the wanted output, whose form is followed. Repeat it for several.",
    ),
    click.option(
        "--example-inputs",
        type=PATH,
        multiple=True,
        metavar="PATH",
        help="The inputs that must give exactly --example, which makes it a test. One for each --example.",
    ),
)
filters = _group(
    click.option("--only", multiple=True, metavar="PATTERN", help="Take only the tasks with such a name."),
    click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out the tasks with such a name."),
    click.option(
        "--category", multiple=True, metavar="PATTERN", help="Take only the tasks of such a category."
    ),
)
models = _group(
    click.option("--model", metavar="PROVIDER/NAME", help="The model for every role, as litellm names it."),
    api_base,
    click.option(
        "--context-tokens", type=int, help="The models' context window, if litellm does not know it."
    ),
)

role_models = _group(
    click.option("--generator-model", metavar="MODEL", help="Another model for the generator."),
    click.option("--tester-model", metavar="MODEL", help="Another model for the tester."),
    click.option("--researcher-model", metavar="MODEL", help="Another model for the researcher."),
    click.option("--referee-model", metavar="MODEL", help="Another model for the referee."),
    click.option("--fresh-agent-model", metavar="MODEL", help="Another model for the fresh agent."),
)

caps = _group(
    click.option("--max-tokens-total", type=int, help="Cap on tokens over all roles."),
    click.option("--max-cost", type=float, metavar="USD", help="Cap on cost over all roles."),
)
sandbox = _group(
    click.option(
        "--sandbox",
        type=click.Choice(["auto", "docker", "bubblewrap", "none"]),
        help="Where commands run. `none` isolates nothing, and is never chosen for you.",
    ),
    click.option("--base-image", metavar="IMAGE", help="The Docker image for tasks with no Dockerfile."),
    click.option("--platform", metavar="OS/ARCH", help="Docker's platform, such as linux/amd64."),
)

variables = _group(
    click.option("--allow-env", multiple=True, metavar="NAME", help="Give a task's ${NAME} its value."),
    click.option(
        "--secret",
        "secrets",
        multiple=True,
        metavar="NAME",
        help="Pass this variable to the sandboxes. Its value is masked in all that leaves them.",
    ),
)
leak_lists = _group(
    click.option(
        "--block-term",
        "blocked_terms",
        multiple=True,
        metavar="TEXT",
        help="Keep these words out of queries, addresses and pages.",
    ),
    click.option(
        "--block-address",
        "blocked_addresses",
        multiple=True,
        metavar="HOST[/PATH]",
        help="Never fetch from here.",
    ),
)
search = _group(
    click.option("--search/--no-search", default=None, help="Search the web. On by default."),
    click.option("--searxng", metavar="URL", help="Search through this SearXNG instance, in place of ddgs."),
    click.option(
        "--docs",
        type=PATH,
        multiple=True,
        help="A folder to search as well. {task} stands for the task's name.",
    ),
    click.option(
        "--allow-private", is_flag=True, default=None, help="Fetch pages from private addresses too."
    ),
    leak_lists,
)
mutants = click.option("--max-mutants", type=int, help="How many damaged outputs the tests are tried on.")
loop = _group(
    click.option(
        "--mode",
        type=click.Choice(["oracle", "open"]),
        help="Whether hidden tests judge candidates as the run goes, or once, after the freeze.",
    ),
    mutants,
    click.option("--max-revisions", type=int, help="How often the loop may go back to an earlier step."),
    click.option("--max-oracle-rounds", type=int, help="How many candidates the oracle may judge."),
    click.option(
        "--try-description/--no-try-description",
        default=None,
        help="Try the description on model-written requests. On for a task with no hidden tests.",
    ),
    network,
    click.option(
        "--replay", type=PATH, help="Take replies from this run folder or journal, and call no model."
    ),
)

ablations = _group(
    click.option("--one-pass", is_flag=True, default=None, help="Freeze the first draft, with no suite."),
    click.option("--surrogate/--no-surrogate", default=None, help="Write a suite. On by default."),
    click.option(
        "--oracle-on",
        type=click.Choice(["trial", "rehearsal"]),
        help="Whose outputs the oracle judges: the command's, or the fresh agent's.",
    ),
)
