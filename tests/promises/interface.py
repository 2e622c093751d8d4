"""All that a program can rely on, a line for each. Run by itself, it adds the new lines to interface.txt."""

import dataclasses
import inspect
from pathlib import Path

import click
from pydantic import BaseModel

import coevo
from coevo.cli.main import main

FILE = Path(__file__).with_name("interface.txt")


def promised():
    return set(FILE.read_text().splitlines())


def offered():
    python = (line for name in coevo.__all__ for line in _python(f"coevo.{name}", getattr(coevo, name)))
    return {*python, *_command_line("coevo", main)}


def _python(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _parameters(name, thing)
    elif dataclasses.is_dataclass(thing):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
    elif issubclass(thing, BaseModel):
        own = (member for member in dir(thing) if not (member[0] == "_" or hasattr(BaseModel, member)))
        yield from (f"{name}.{member}" for member in (*thing.model_fields, *own))


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values(), start=1):
        place = f"{position}: " if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({place}{parameter.replace(annotation=parameter.empty)})"
        if place:  # one that has gained a default can still be given
            yield f"{name}({place}{parameter.name})"


def _command_line(name, command):
    yield " ".join([name, *(p.name.upper() for p in command.params if isinstance(p, click.Argument))])
    for option in (p for p in command.params if isinstance(p, click.Option)):
        for flag in (*option.opts, *option.secondary_opts):
            yield from (f"{name} {flag} {choice}".strip() for choice in getattr(option.type, "choices", [""]))
    for inner in getattr(command, "commands", {}):
        _, subcommand, _ = command.resolve_command(click.Context(command), [inner])
        yield from _command_line(f"{name} {inner}", subcommand)


if __name__ == "__main__":
    FILE.write_text("".join(f"{line}\n" for line in sorted(promised() | offered())))
