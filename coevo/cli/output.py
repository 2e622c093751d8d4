"""Results go to standard output. Progress and errors go to standard error."""

import json
import re
from enum import IntEnum
from typing import Any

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
    click.echo(json.dumps(document, indent=2))


def _plain(text: str) -> str:
    """Text from a task, a model or a server must not drive the terminal."""
    return _CONTROLS.sub("?", text)
