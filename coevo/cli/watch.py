"""Watching a run from a terminal: its progress, Ctrl-C, and its result."""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from rich.console import Console
from rich.text import Text

from coevo.cli.output import Status, show, show_json
from coevo.cli.terminal import interruptible, line
from coevo.errors import UnavailableError, some
from coevo.files import walk
from coevo.runs.dry_run import REPEATED_EFFECTS
from coevo.runs.folder import RunFolder
from coevo.runs.progress import Progress
from coevo.runs.records import Result
from coevo.store import read_text

_DIFF_LINES = 200
_SKILLS = Path(".claude/skills")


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
            for text in _preface(RunFolder(progress.run_dir)):
                self._console.print(line(text), soft_wrap=True)
        if before is None or not set(progress.steps) <= set(before.steps):
            self._console.print(Text(_status(progress)), soft_wrap=True)
        if self._live:
            self._live.update(Text(_status(progress)))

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


def _preface(run: RunFolder) -> Iterator[str]:
    """Shown before any command is run or any model is called."""
    info = run.info()
    yield f"run: {_short(run.path)}"
    if info.left_out:
        yield f"left out of the inputs: {some(info.left_out)}"
    if info.settings.network != "none" or info.settings.sandbox == "none":
        yield f"Warning: {REPEATED_EFFECTS}"


def _status(progress: Progress) -> str:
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
        *_checks(result),
        f"  work     revisions: {result.revisions}, oracle calls: {result.oracle_calls}, "
        f"appeals: {result.appeals}, searches: {result.searches}, "
        f"tokens: {result.tokens:,}" + (f", cost: ${result.cost:.2f}" if result.cost else ""),
        f"  skill    {_short(result.skill) if result.skill else 'none'}",
        *(f"  {label:<8} {text}" for label, text in _findings(result)),
    ]
    if result.stopped:
        lines.append(f"The work is saved. Go on with: coevo resume {run}, and a higher value for that flag.")
    elif result.passed:
        replacing = " --overwrite" if result.skill and (_SKILLS / result.skill.name).exists() else ""
        lines.append(f"Correct it with: coevo resume {run} --feedback 'what should be different'")
        lines.append(f"Install it with: coevo export {run} --to {_SKILLS}{replacing}")
    else:
        lines.append(f"What happened is in {run}: see its diagnoses/ and transcripts/.")
    return "\n".join(lines)


def _checks(result: Result) -> Iterator[str]:
    for check in result.checks:
        yield f"  {check.status:<8} {check.name}" + (f": {check.detail}" if check.detail else "")
    if not result.checks:  # as from an earlier release
        yield f"  tests    {result.tests_passed} of {result.tests_total} pass"


def _findings(result: Result) -> Iterator[tuple[str, str]]:
    if folder := result.outputs:
        names = [str(path.relative_to(folder)) for path in walk(folder) if path.is_file()]
        yield "outputs", f"{_short(folder)}: {some(names)}"
    if result.triggering:
        yield "trigger", str(result.triggering)
    for feedback in result.feedback:
        yield "feedback", " ".join(feedback.words.split())
        yield from (("", f"new test: {name}") for name in feedback.tests)
        yield from (("", f"retired: {name}: {reason}") for name, reason in feedback.retired.items())
        if feedback.untested:
            yield "", f"no test of its own: {feedback.untested}"
    yield from (("assumed", assumption) for assumption in result.assumptions)
    yield from (("note", note) for note in result.notes)


def _short(path: Path) -> str:
    """As one would type it here."""
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
