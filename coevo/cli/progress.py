"""Showing a run as it goes: what is happening, for how long, and what was last found."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner

from coevo.cli.terminal import clock, line, steps_label
from coevo.runs.records import Progress

_LONG_SILENCE = 90


class ProgressDisplay:
    """A line for each finding. The step in hand is a live line on a terminal, and else a line too."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._began = self._step_began = self._replied = time.monotonic()
        self._spinner = Spinner("dots")
        self.latest: Progress | None = None
        self._live = Live(console=self._console, get_renderable=self._in_hand, transient=True)

    def showing(self) -> AbstractContextManager[object]:
        return self._live if self._console.is_terminal else nullcontext()

    def stop(self) -> None:
        self._live.stop()

    def say(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._console.print(line(text), soft_wrap=not self._console.is_terminal)

    def update(self, progress: Progress) -> None:
        before, self.latest, now = self.latest, progress, time.monotonic()
        elapsed = f"{clock(now - self._began):>5}"
        if before and progress.tokens > before.tokens:
            self._replied = now
        found = progress.found[len(before.found) if before else 0 :]
        self.say(f"{elapsed}  {text[:1].upper()}{text[1:]}." for text in found)
        if new := [step for step in progress.steps if not (before and step in before.steps)]:
            self._step_began = now
            if not self._console.is_terminal:
                self.say([f"{elapsed}    {steps_label(new)}{_spent(progress)}"])

    def _in_hand(self) -> Spinner:
        progress, lasted = self.latest, clock(time.monotonic() - self._step_began)
        doing = steps_label(progress.steps) if progress else "starting"
        text = f"{doing}, for {lasted}{_spent(progress) if progress else ''}"
        if (silence := time.monotonic() - self._replied) > _LONG_SILENCE:
            text += f"; no model has replied for {clock(silence)}"
        self._spinner.update(text=line(text))
        return self._spinner


def _spent(progress: Progress) -> str:
    cost = f", ${progress.cost:.2f}" if progress.cost else ""
    return f" ({progress.tokens:,} tokens{cost})" if progress.tokens else ""
