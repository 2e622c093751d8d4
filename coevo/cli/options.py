"""Flags that several commands share. A flag that is left out leaves its setting alone."""

import json
import os
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

import click

from coevo.errors import InputError
from coevo.settings import AgentName, Effort, Mode, Role, SandboxKind, Settings

Decorator = Callable[[Any], Any]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """As in a shell, a `~` that names no user is part of a name."""
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser would raise)
        return super().convert(path.absolute() if str(path).startswith("~") else path, param, ctx)


PATH = _Path(path_type=Path)


def group(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _note_json(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value  # so that an error is a JSON document too
    return value


def _setting(flag: str, name: str = "", **details: Any) -> Decorator:
    """A flag whose help is its setting's description."""
    name = name or flag.partition("/")[0].removeprefix("--").replace("-", "_")
    return click.option(flag, name, default=None, help=Settings.model_fields[name].description, **details)


def repeatable(flag: str, metavar: str, about: str, kind: click.ParamType[Any] = click.STRING) -> Decorator:
    return click.option(flag, multiple=True, metavar=metavar, help=about, type=kind)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}


def settings(flags: dict[str, Any]) -> Settings:
    return Settings.load(**given(flags))


def assigned(texts: Iterable[str]) -> dict[str, Any]:
    """Each text is KEY=VALUE, with a key as in TOML. With no `=`, the key is unset."""
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False) if sign else 'false'}"
        for key, sign, value in (text.partition("=") for text in texts)
    )
    try:
        return _unset(tomllib.loads("\n".join(lines)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"--set takes KEY=VALUE, with each key once and as in TOML: {error}.") from error


def _unset(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _unset(value) if isinstance(value, dict) else None if value is False else value
        for key, value in table.items()
    }


def take(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove the flags that are no settings."""
    return {name: flags.pop(name) for name in names}


as_json = click.option(
    "--json", "as_json", is_flag=True, callback=_note_json, help="Print one JSON document on standard output."
)
run_dir = click.option("--run-dir", type=PATH, help="The run's new folder. By default, one in coevo-runs/.")
frozen_task = click.option(
    "--task", type=PATH, help="The task, or the run, of a frozen skill that has moved."
)
# Repeatable so that a second is refused, and not dropped.
inputs = repeatable("--inputs", "FOLDER", "The inputs of a job given in words. They are never changed.", PATH)
own_files = group(
    inputs,
    repeatable("--example", "FILE", "A sample output, whose form is followed. Repeat it for several.", PATH),
    repeatable("--example-inputs", "PATH", "For each --example, inputs that must give exactly that.", PATH),
)
filters = group(
    repeatable("--only", "PATTERN", "Take only the tasks with such a name."),
    repeatable("--exclude", "PATTERN", "Leave out the tasks with such a name."),
    repeatable("--category", "PATTERN", "Take only the tasks of such a category."),
)

bank = _setting("--bank", type=PATH, metavar="DIR")
AGENT = click.Choice(get_args(AgentName))
agent = _setting("--agent", type=AGENT)
api_base = _setting("--api-base", metavar="URL")
hosts = group(
    _setting("--allow-host", "allow_hosts", multiple=True, metavar="HOST"),
    _setting("--allow-writes", multiple=True, metavar="HOST"),
    _setting("--record/--no-record"),
    _setting("--responses", type=PATH, metavar="DIR"),
)
network = group(_setting("--network", type=click.Choice(["none", "task", "all"])), hosts)
mutants = _setting("--max-mutants", type=int)
ask = _setting("--ask/--no-ask")
pass_threshold = _setting("--pass-threshold", type=float, metavar="REWARD")
replay = _setting("--replay", type=PATH)
models = group(
    _setting("--model", metavar="PROVIDER/NAME"),
    api_base,
    _setting("--context-tokens", type=int),
    _setting("--reasoning-effort", type=click.Choice(get_args(Effort))),
    _setting("--temperature", type=float),
)
judge_model = _setting("--judge-model", metavar="MODEL")
max_turns = _setting("--max-turns", type=int)
role_models = group(*(_setting(f"--{r.replace('_', '-')}-model", metavar="MODEL") for r in get_args(Role)))
caps = group(_setting("--max-tokens-total", type=int), _setting("--max-cost", type=float, metavar="USD"))
sandbox = group(
    _setting("--sandbox", type=click.Choice(get_args(SandboxKind))),
    _setting("--base-image", metavar="IMAGE"),
    _setting("--platform", metavar="OS/ARCH"),
)
variables = group(
    _setting("--allow-env", multiple=True, metavar="NAME"),
    _setting("--secret", "secrets", multiple=True, metavar="NAME"),
)
running_skills = group(sandbox, variables, network)
leak_lists = group(
    _setting("--block-term", "blocked_terms", multiple=True, metavar="TEXT"),
    _setting("--block-address", "blocked_addresses", multiple=True, metavar="HOST[/PATH]"),
)
search = group(
    _setting("--search/--no-search"),
    _setting("--searxng", metavar="URL"),
    _setting("--docs", type=PATH, multiple=True),
    _setting("--allow-private", is_flag=True),
    leak_lists,
)
cases = group(_setting("--rollouts", type=int), _setting("--parallel", type=int))
loop = group(
    _setting("--mode", type=click.Choice(get_args(Mode))),
    agent,
    mutants,
    cases,
    _setting("--held-out", type=float, metavar="SHARE"),
    _setting("--drafts", type=int, metavar="N"),
    _setting("--rival-model", "rival_models", multiple=True, metavar="MODEL"),
    _setting("--baseline/--no-baseline"),
    _setting("--max-revisions", type=int),
    _setting("--max-oracle-rounds", type=int),
    pass_threshold,
    _setting("--try-description/--no-try-description"),
    replay,
)
ablations = group(
    _setting("--one-pass", is_flag=True),
    _setting("--surrogate/--no-surrogate"),
    _setting("--oracle-on", type=click.Choice(["trial", "rehearsal"])),
)
solving = group(bank, models, caps, loop, search, running_skills)
evolving = group(bank, models, role_models, caps, loop, ablations, search, running_skills)
