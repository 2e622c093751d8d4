"""What the long commands share in a terminal: tables, others' text, and Ctrl-C."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.table import Column, Table
from rich.text import Text

from coevo.cli.output import Status, say

GO_ON = "The work is saved. Run the same command again to go on."


@contextmanager
def interruptible(wind_up: Callable[[], str]) -> Iterator[None]:
    """On Ctrl-C, `wind_up` is called, and gives the words on how to go on."""

    def interrupt(*_: object) -> None:
        say(f"\nInterrupted. {wind_up()}")
        # Work is safe to kill at any moment, and its sandboxes end with it. Waiting could take minutes.
        os._exit(Status.INTERRUPTED)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def table(*words: str, numbers: Sequence[str]) -> Table:
    columns = [Column(name, overflow="fold") for name in words]
    return Table(*columns, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)


def line(text: str) -> Text:
    """The first line of others' text, which must be neither markup nor a terminal's command."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in text.partition("\n")[0]))
