"""Writes docs/reference.md from the command line and the settings."""

import json
from pathlib import Path

import click

from coevo.cli.main import main
from coevo.settings import Settings

FILE = Path(__file__).parents[1] / "docs/reference.md"

_HEAD = """\
# Reference

Made from the code by `scripts/reference`.

## Settings

Flags beat `COEVO_*` variables, which beat `coevo.toml` in the current folder. So `max_cost = 2` in the
file is `COEVO_MAX_COST=2`, or `--max-cost 2`. An unknown key in the file is an error.

| Setting | Default | Meaning |
|---|---|---|
"""


def _commands(command, parent=None):
    name = command.name if parent else "coevo"
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
    for inner in sorted(getattr(command, "commands", {})):
        yield from _commands(command.resolve_command(context, [inner])[1], context)


def reference():
    rows = []
    for name, default in Settings().model_dump(mode="json").items():
        is_unset = not any(default.values()) if isinstance(default, dict) else default in (None, [])
        shown = "" if is_unset else f"`{json.dumps(default)}`"
        rows.append(f"| `{name}` | {shown} | {Settings.model_fields[name].description} |\n")
    return "".join([_HEAD, *rows, *_commands(main)])


if __name__ == "__main__":
    FILE.write_text(reference())
