"""Watching a run from a terminal: its progress, Ctrl-C, and its result."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from rich.console import Console
from rich.text import Text

from coevo.cli.output import Status, show, show_json
from coevo.cli.terminal import interruptible
from coevo.engine.progress import Progress
from coevo.errors import UnavailableError
from coevo.files import read_text
from coevo.runs.folder import RunFolder
from coevo.runs.records import Result

_DIFF_LINES = 200


class _Display:
    """A line for each step. On a terminal, a live line below them as well."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._live = self._console.status("starting") if sys.stderr.isatty() else None
        self.latest: Progress | None = None
        if self._live:
            self._live.start()

    def update(self, progress: Progress) -> None:
        before, self.latest = self.latest, progress
        if before is None:
            self._console.print(Text(f"run: {_short(progress.run_dir)}"), soft_wrap=True)
        if before is None or not set(progress.steps) <= set(before.steps):
            self._console.print(Text(_line(progress)), soft_wrap=True)
        if self._live:
            self._live.update(Text(_line(progress)))

    def close(self) -> None:
        if self._live:
            self._live.stop()


def watch(start: Callable[[Callable[[Progress], None]], Result], as_json: bool) -> NoReturn:
    display = _Display()

    def how_to_go_on() -> str:
        return f"Go on with: coevo resume {_short(display.latest.run_dir)}" if display.latest else ""

    def wind_up() -> str:
        display.close()
        return how_to_go_on()

    try:
        with interruptible(wind_up):
            result = start(display.update)
    except UnavailableError as error:
        if display.latest:
            error.add_note(f"The run is saved. {how_to_go_on()}")
        raise
    finally:
        display.close()
    if as_json:
        show_json(result.model_dump(mode="json"))
    else:
        show(_changes(result) + _describe(result))
    sys.exit(Status.SUCCEEDED if result.passed else Status.DID_NOT_PASS)


def _line(progress: Progress) -> str:
    steps = " + ".join(step.replace("_", " ") for step in progress.steps)
    tests = "{}/{}".format(*progress.tests) if progress.tests else "-"
    cost = "cost unknown" if progress.cost is None else f"${progress.cost:.2f}"
    return (
        f"{steps:<28} revision {progress.revisions}  oracle calls {progress.oracle_calls}  "
        f"tests {tests:<7} {progress.tokens:>9,} tokens  {cost}"
    )


def _changes(result: Result) -> str:
    file = RunFolder(result.run_dir).changes
    lines = read_text(file).splitlines(keepends=True) if file.exists() else []
    more = f"[{len(lines) - _DIFF_LINES} more lines in {_short(file)}]\n" if len(lines) > _DIFF_LINES else ""
    return "".join(lines[:_DIFF_LINES]) + more


def _describe(result: Result) -> str:
    run = _short(result.run_dir)
    lines = [
        f"\n{result.outcome}: {result.reason}.",
        f"  tests    {result.tests_passed} of {result.tests_total} pass"
        + (
            f"; they catch {result.mutants_caught} of {result.mutants_total} mutants"
            if result.mutants_total
            else ""
        ),
        *(
            [f"  hidden   {result.instances_passed} of {result.instances_total} instances pass"]
            if result.instances_total
            else []
        ),
        f"  work     revisions: {result.revisions}, oracle calls: {result.oracle_calls}, "
        f"appeals: {result.appeals}, searches: {result.searches}, "
        f"tokens: {result.tokens:,}" + (f", cost: ${result.cost:.2f}" if result.cost else ""),
        f"  skill    {_short(result.skill) if result.skill else 'none'}",
        *(f"  note     {note}" for note in result.notes),
    ]
    if result.stopped:
        lines.append(f"The work is saved. Go on with: coevo resume {run}, and a higher value for that flag.")
    elif result.passed:
        lines.append(f"Install it with: coevo export {run} --to .claude/skills")
    else:
        lines.append(f"What happened is in {run}: see its diagnoses/ and transcripts/.")
    return "\n".join(lines)


def _short(path: Path) -> str:
    """As one would type it here."""
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
