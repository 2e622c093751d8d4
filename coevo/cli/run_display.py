"""Watching a run from a terminal: its progress, Ctrl-C, and its result."""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import shorten
from typing import NoReturn

from coevo import api
from coevo.cli import questions
from coevo.cli.output import finish, show_result
from coevo.cli.progress import ProgressDisplay
from coevo.cli.terminal import after_cap, hanging, interruptible, labelled, patch_advice
from coevo.engine.progress import OnProgress
from coevo.errors import some
from coevo.files import walk
from coevo.models.prices import price_warnings
from coevo.models.usage import Spend
from coevo.runs.answers import given_in
from coevo.runs.dry_run import REPEATED_EFFECTS, git_warnings
from coevo.runs.folder import RunFolder
from coevo.runs.records import Feedback, Progress, Result
from coevo.runs.scores import CaseSummary
from coevo.sandbox.hosts.policy import by_host
from coevo.store import read_text
from coevo.task.instruction import REVIEW, without_quotes

_DIFF_LINES = 200
_LONGEST_REMARK = 220
_MOST_TESTS = 3
_SKILLS = Path(".claude/skills")


def watch(start: Callable[[OnProgress], Result], as_json: bool) -> NoReturn:
    result = _followed(start)
    if result.awaits_answers and sys.stdin.isatty() and sys.stderr.isatty():
        run = result.run_dir
        with interruptible(lambda: _after_a_pause(_short(run))):
            answers = questions.ask(result.questions)
        result = _followed(lambda report: api.resume(run, answers=answers, on_progress=report, ask=False))
    verdict = f"{result.outcome}: {result.reason}."
    lines = _changes(result), hanging("", verdict), labelled(_rows(result)), _advice(result)
    show_result(result, "\n".join(lines), as_json)
    finish(result.passed)


def _followed(start: Callable[[OnProgress], Result]) -> Result:
    display = ProgressDisplay()

    def on_progress(progress: Progress) -> None:
        if display.latest is None:
            display.say(_preface(RunFolder(progress.run_dir)))
        display.update(progress)

    def wind_up() -> str:
        display.stop()
        latest = display.latest
        return f"The run is saved. Go on with: coevo resume {_short(latest.run_dir)}" if latest else ""

    with interruptible(wind_up), display.showing():
        return start(on_progress)


def _preface(run: RunFolder) -> Iterator[str]:
    """Shown before any command is run or any model is called."""
    info = run.info()
    yield f"run: {_short(run.path)}"
    yield from (f"Warning: {text}" for text in price_warnings(info.settings))
    has_repository = any(run.own_task.glob("*/environment/*/.git"))
    yield from (f"Warning: {text}" for text in git_warnings(has_repository, info.settings))
    if info.left_out:
        yield f"left out of the inputs: {some(info.left_out)}"
    if info.settings.network != "none" or info.settings.sandbox == "none" or info.settings.allow_writes:
        yield f"Warning: {REPEATED_EFFECTS}"


def _changes(result: Result) -> str:
    file = RunFolder(result.run_dir).changes
    lines = read_text(file).splitlines(keepends=True) if file.exists() else []
    more = f"[{len(lines) - _DIFF_LINES} more lines in {_short(file)}]\n" if len(lines) > _DIFF_LINES else ""
    return "".join(lines[:_DIFF_LINES]) + more


def _advice(result: Result) -> str:
    run = _short(result.run_dir)
    if result.awaits_answers:
        return _after_a_pause(run)
    if result.stopped:
        return after_cap(f"coevo resume {run}")
    if not result.passed and result.cases:
        return f"See each output with its rulings: coevo report {run}"
    if not result.passed:
        return f"What happened is in {run}: see its diagnoses/ and transcripts/."
    replacing = " --overwrite" if result.skill and (_SKILLS / result.skill.name).exists() else ""
    graded = "its hidden tests" if result.outcome == "verified" else "the tests that coevo wrote"
    reviewing = f"The skill passed {graded}.\nReview its outputs with: coevo report {run}\n"
    if first := next((question for question in result.questions if not question.settled_by), None):
        reviewing += (
            f"Answer a question with: coevo resume {run} --answer {first.id}=b, or ='your own words'\n"
        )
    return (
        f"{reviewing}Correct it with: coevo resume {run} --feedback 'what should be different'\n"
        f"Install it with: coevo export {run} --to {_SKILLS}{replacing}"
    )


def _after_a_pause(run: str) -> str:
    return (
        f"The run is saved. Answer with: coevo resume {run} --answer ID=LETTER, or ID='your own words'\n"
        f"Go on with no answer: coevo resume {run} --no-ask"
    )


def _rows(result: Result) -> Iterator[tuple[str, object]]:
    for check in result.checks:
        yield check.status, check.name + (f": {check.detail}" if check.detail else "")
    if not result.checks:  # as from an earlier release
        yield "tests", f"{result.tests_passed} of {result.tests_total} pass"
    if result.cases:
        first = "the original" if result.origin else "the first draft"
        yield from _arms(result.cases, "the last skill" if result.feedback else first)
    yield "work", ", ".join(_work(result))
    yield "spend", ", ".join(map(_spend, result.spend))
    yield "skill", _short(result.skill) if result.skill else "none"
    if folder := result.outputs:
        names = [str(path.relative_to(folder)) for path in walk(folder) if path.is_file()]
        yield "outputs", f"{_short(folder)}: {some(names)}"
    yield "patch", result.patch and patch_advice(result.patch)
    yield from (("host", f"{host}: {counts}") for host, counts in by_host(result.requests).items())
    yield "trigger", result.triggering
    yield "no skill", result.baseline
    for feedback in result.feedback:
        yield from _feedback(feedback)
    yield from questions.rows(result.questions)
    yield from (("assumed", assumption) for assumption in result.other_assumptions)
    yield from (("note", _brief(note)) for note in result.notes)


def _work(result: Result) -> Iterator[str]:
    yield f"revisions: {result.revisions}"
    counts = {"oracle calls": result.oracle_calls, "appeals": result.appeals, "searches": result.searches}
    yield from (f"{name}: {count}" for name, count in counts.items() if count)
    yield f"tokens: {result.tokens:,}"
    if result.cost:
        yield f"cost: ${result.cost:.2f}"


def _feedback(feedback: Feedback) -> Iterator[tuple[str, str]]:
    said = without_quotes(feedback.words).removeprefix(REVIEW).strip()
    if given_in(feedback.words):
        yield "feedback", "your answers, which are settled below"
    else:
        parts = said.split("\n\n") if said != feedback.words else [said]
        yield from (("feedback", " ".join(part.split())) for part in parts)
    if feedback.tests:
        yield "", f"new test: {some(feedback.tests, _MOST_TESTS)}"
    yield from (("", f"new expectation: {text}") for text in feedback.expectations)
    retired = [f"retired: {name}: {reason}" for name, reason in feedback.retired.items()]
    yield from (("", text) for text in retired[:_MOST_TESTS])
    if more := retired[_MOST_TESTS:]:
        yield "", f"and {len(more)} more in the report"
    if feedback.untested:
        yield "", f"no test of its own: {feedback.untested}"


def _spend(spend: Spend) -> str:
    return f"{spend.role.replace('_', ' ')} {spend.tokens:,}" + (
        f" (${spend.cost:.2f})" if spend.cost else ""
    )


def _brief(note: str) -> str:
    """What a role said may be long. The report has all of it."""
    return shorten(note, _LONGEST_REMARK, placeholder=" [...]") if " said: " in note[:30] else note


def _arms(cases: CaseSummary, first: str) -> Iterator[tuple[str, str]]:
    which = "held-out cases" if cases.held_out else "cases that it was made on"
    yield "compare", f"on the {which}, the share of checks passed:"
    for name, arm in (("no skill", cases.no_skill), (first, cases.before), ("this skill", cases.after)):
        yield "", f"{name:<15} {arm.score:>4.0%}, and {arm.rollouts} rollouts pass every check"
    for other, found in (("no skill", cases.against_no_skill), (first, cases.against_before)):
        yield "", found.described(other) if found else ""


def _short(path: Path) -> str:
    """As one would type it here."""
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
