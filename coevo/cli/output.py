"""Results go to standard output. Progress and errors go to standard error."""

import json
import re
import sys
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

import click

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Status(IntEnum):
    SUCCEEDED = 0
    DID_NOT_PASS = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3
    INTERRUPTED = 130


def show(text: str) -> None:
    click.echo(_plain(text))


def say(text: str) -> None:
    click.echo(_plain(text), err=True)


def show_json(document: Any) -> None:
    """It may hold paths and records."""
    click.echo(json.dumps(document, indent=2, default=_as_json))


def show_result(document: Any, text: str, as_json: bool) -> None:
    if as_json:
        show_json(document)
    elif text:
        show(text)


def finish(passed: bool) -> NoReturn:
    sys.exit(Status.SUCCEEDED if passed else Status.DID_NOT_PASS)


def _as_json(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value.model_dump(mode="json")


def _plain(text: str) -> str:
    """Text from a task, a model or a server must not drive the terminal."""
    return _CONTROLS.sub("?", text)
