"""The owner's answers to a run's questions. They join the task as feedback."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

from coevo.errors import InputError
from coevo.runs.folder import RunFolder
from coevo.runs.records import Weighing
from coevo.skill.questions import Question, Reading
from coevo.store import load_if_present, save

_AFTER_THE_END = "Answers to open questions."
_IN_A_PAUSE = "Answers to the questions at which the work had paused."
_PAIR = re.compile(r"^Question: (.*)\nAnswer: (.*)$", re.MULTILINE)


def remember(run: RunFolder, questions: Sequence[Question]) -> None:
    """A question that has been shown can be answered from then on, with the letters that it had."""
    if new := [question for question in questions if question.settled_by != "the user"]:
        save(run.asked, Weighing(questions=tuple((_asked(run) | {q.id: q for q in new}).values())))


def as_words(run: RunFolder, answers: Mapping[str, str]) -> str:
    """Each answer is the letter of a reading, or the owner's own words."""
    asked, pairs = _asked(run), []
    for name, answer in answers.items():
        if not (question := asked.get(name.strip().lower())):
            known = f"Its questions are {', '.join(asked)}." if asked else "It has none."
            raise InputError(f"{run.path} has no question {name!r}. {known}")
        if (said := meaning(question, answer)) is None:
            raise InputError(
                f"Answer {question.id} with one of {', '.join(lettered(question))}, or in words."
            )
        pairs.append(f"Question: {question.text}\nAnswer: {said}")
    is_paused = (result := run.result()) is not None and result.awaits_answers
    return "\n\n".join([_IN_A_PAUSE if is_paused else _AFTER_THE_END, *pairs])


def given_in(feedback: str) -> list[Question]:
    pairs = _PAIR.findall(feedback) if feedback.startswith((_AFTER_THE_END, _IN_A_PAUSE)) else []
    return [
        Question(text=text, readings=(Reading(text=said),), settled_by="the user") for text, said in pairs
    ]


def ends_a_pause(feedback: str) -> bool:
    return feedback.startswith(_IN_A_PAUSE)


def lettered(question: Question) -> dict[str, Reading]:
    return dict(zip(ascii_lowercase, question.readings, strict=False))


def _asked(run: RunFolder) -> dict[str, Question]:
    asked = load_if_present(run.asked, Weighing)
    return {question.id: question for question in asked.questions} if asked else {}


def meaning(question: Question, answer: str) -> str | None:
    """None if it is neither a reading's letter nor words."""
    words = " ".join(answer.split())
    if reading := lettered(question).get(letter := words.lower().strip("(). ")):
        return reading.text
    return words if len(letter) > 1 or not letter.isascii() else None
