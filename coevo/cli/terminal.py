"""What the long commands share in a terminal: the names of steps, tables, others' text, and Ctrl-C."""

import os
import shlex
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.table import Column, Table
from rich.text import Text

from coevo.cli.output import Status, say
from coevo.errors import UnavailableError

GO_ON = "The work is saved. Run the same command again to go on."
STEP_LABELS = {
    "build": "build an image",
    "await_build": "wait for another build",
    "find_know_how": "research",
    "find_anchors": "research tests",
    "trial": "run the skill",
    "vet": "check the tests",
    "check": "run the tests",
    "rivals": "get rivals",
    "weigh": "weigh the questions",
    "switch": "try other readings",
    "harden": "try mutants",
    "rehearse": "try a fresh agent",
    "cases": "try the cases",
    "vet_judge": "test the judge",
    "measure": "try the held-out cases",
    "escalate": "strengthen the tests",
    "reconsider": "retry earlier candidates",
    "describe": "try the description",
    "examine": "final checks",
    "heed": "write tests for feedback",
    "amend": "revise for feedback",
}
"""For the steps whose stored names do not say what they do."""


@contextmanager
def interruptible(wind_up: Callable[[], str]) -> Iterator[None]:
    """On Ctrl-C, or if a model or a sandbox is unavailable, `wind_up` is called, and says how to go on."""

    def interrupt(*_: object) -> None:
        say(f"\nInterrupted. {wind_up()}")
        # Work is safe to kill at any moment, and its sandboxes end with it. Waiting could take minutes.
        os._exit(Status.INTERRUPTED)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except UnavailableError as error:
        if advice := wind_up():
            error.add_note(advice)
        raise
    finally:
        signal.signal(signal.SIGINT, previous)


def after_cap(command: str) -> str:
    return f"The work is saved. To go on, raise the cap and run {command}"


def patch_advice(patch: Path) -> str:
    return f"to make these edits, run this in your checkout: git apply {shlex.quote(str(patch))}"


def steps_label(steps: Sequence[str]) -> str:
    return " + ".join(
        STEP_LABELS.get(step, step.replace("_", " "))
        for step in steps
        if step != "prepare" or len(steps) == 1
    )


def labelled(rows: Iterable[tuple[str, object]]) -> str:
    """A line for each row that has something to say."""
    return "\n".join(f"  {label:<8} {text}" for label, text in rows if text)


def table(*words: str, numbers: Sequence[str]) -> Table:
    columns = [Column(name, overflow="fold") for name in words]
    return Table(*columns, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)


def line(text: str) -> Text:
    """The first line of others' text, which must be neither markup nor a terminal's command."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in text.partition("\n")[0]))
