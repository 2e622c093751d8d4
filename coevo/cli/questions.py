"""Showing a run's questions in a terminal, and taking answers."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

import click

from coevo.cli.output import say
from coevo.errors import InputError
from coevo.runs.answers import lettered, meaning
from coevo.skill.questions import Question, Reading

SHOWN_IN_FULL = 3
_LINES_IN_A_RESULT = 8
_RESULTS = {
    "not run": "not tried",
    "same outputs": "changes nothing here",
    "fails": "the skill fails with it",
    "gets an example wrong": "gets an example wrong",
}


def rows(questions: Sequence[Question]) -> Iterator[tuple[str, str]]:
    """The first few that are open come with their effects."""
    for place, question in enumerate(questions):
        if question.settled_by:
            yield "settled", f"{question.as_assumption()} (by {question.settled_by})"
        else:
            head, *rest = _lines(question, _LINES_IN_A_RESULT if place < SHOWN_IN_FULL else 0)
            yield from [("question", head), *(("", line) for line in rest)]


def ask(questions: Iterable[Question]) -> dict[str, str]:
    answers: dict[str, str] = {}
    for question in (question for question in questions if not question.settled_by):
        say("\n".join(["", *_lines(question, None)]))
        while True:
            answer = click.prompt(
                "A letter, your own words, or Enter to leave it open", "", show_default=False, err=True
            )
            if not (answer := answer.strip()) or meaning(question, answer):
                break
        answers |= {question.id: answer} if answer else {}
    return answers


def parsed(texts: Iterable[str]) -> dict[str, str]:
    answers: dict[str, str] = {}
    for name, sign, answer in (text.partition("=") for text in texts):
        if not sign or name in answers:
            raise InputError("--answer takes ID=LETTER or ID=WORDS, once for each question.")
        answers[name] = answer
    return answers


def _lines(question: Question, most: int | None) -> Iterator[str]:
    yield f"{question.id}: {question.text}"
    for letter, reading in lettered(question).items():
        yield f"  {letter}) {reading.text} ({_remark(question, reading)})"
        effect = [line for line in reading.effect.splitlines() if not line.startswith("@@")]
        if most and len(effect) > most:
            effect = [line for line in effect if not line.startswith(" ")]  # what did not change goes first
        more = [f"and {len(effect) - most} more in the report"] if most and len(effect) > most else []
        yield from (indent(line, " " * 7) for line in (*effect[:most], *more))


def _remark(question: Question, reading: Reading) -> str:
    if reading is question.followed:
        return "taken to be meant"
    return _RESULTS.get(reading.result, "changes the outputs")
