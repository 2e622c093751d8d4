"""What the long commands share in a terminal: the names of steps, tables, others' text, and Ctrl-C."""

import os
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill

from rich.cells import cell_len
from rich.text import Text

from coevo.cli.output import Status, say
from coevo.errors import UnavailableError

GO_ON = "The work is saved. Run the same command again to go on."
STEP_LABELS = {
    "prepare": "preparing the sandbox",
    "build": "building an image",
    "await_build": "waiting for another build",
    "find_know_how": "researching the job",
    "find_anchors": "researching facts to test",
    "draft": "writing the skill",
    "write_tests": "writing tests",
    "trial": "running the skill",
    "vet": "checking the tests",
    "check": "running the tests",
    "rivals": "getting other solutions",
    "weigh": "weighing open questions",
    "diagnose": "finding out why it fails",
    "search": "searching",
    "revise": "revising the skill",
    "appeal": "asking the referee",
    "harden": "damaging outputs to test the tests",
    "rehearse": "trying it with a fresh agent",
    "cases": "trying the cases",
    "vet_judge": "testing the judge",
    "oracle": "asking the hidden tests",
    "escalate": "looking for what the tests missed",
    "reconsider": "retrying an earlier version",
    "switch": "trying other readings",
    "select": "choosing the best version",
    "freeze": "storing the skill",
    "measure": "comparing it with no skill",
    "describe": "trying the description",
    "examine": "making final checks",
    "heed": "writing tests for your feedback",
    "amend": "revising for your feedback",
}
_GAP = "  "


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
    return " and ".join(STEP_LABELS.get(step, step) for step in steps if step != "prepare" or len(steps) == 1)


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def hanging(label: str, text: str) -> str:
    """On a terminal, what goes past its edge lines up below the text. Elsewhere a line stays one line."""
    if not sys.stdout.isatty():
        return label + text
    below = " " * (len(label) + len(text) - len(text.lstrip()))
    width = shutil.get_terminal_size().columns
    return fill(
        text,
        width,
        initial_indent=label,
        subsequent_indent=below,
        break_long_words=False,
        break_on_hyphens=False,
    )


def wrapped(text: str) -> str:
    return "\n".join(hanging("", each) for each in text.split("\n"))


def labelled(rows: Iterable[tuple[str, object]]) -> str:
    """A line for each row that has something to say."""
    return "\n".join(hanging(f"  {label:<8} ", str(text)) for label, text in rows if text)


def table(words: Sequence[str], numbers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """No name is cut or folded: one that leaves its row no room gets a line of its own.

    A column that holds only `-` is left out.
    """
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else line(str(cell)).plain for cell in row] for row in rows
    ]
    cells.insert(0, [*words, *numbers])
    kept = [n for n in range(1, len(cells[0])) if any(row[n] != "-" for row in cells[1:])]
    widths = {n: max(cell_len(row[n]) for row in cells) for n in kept}
    room = shutil.get_terminal_size().columns - sum(width + len(_GAP) for width in widths.values())
    first = max(cell_len(row[0]) for row in cells if row is cells[0] or cell_len(row[0]) <= room)
    lines = []
    for row in cells:
        name = row[0] if cell_len(row[0]) <= first else f"{row[0]}\n"
        padding = " " * (first - cell_len(name.rpartition("\n")[2]))
        rest = (row[n].ljust(widths[n]) if n < len(words) else row[n].rjust(widths[n]) for n in kept)
        lines.append(_GAP.join([name + padding, *rest]).rstrip())
    return "\n".join(lines)


def line(text: str) -> Text:
    """The first line of others' text, which must be neither markup nor a terminal's command."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in text.partition("\n")[0]))
