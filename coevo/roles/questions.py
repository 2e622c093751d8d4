"""Reading the questions that the generator and the tester hand in."""

import re
import shlex
from collections.abc import Iterator, Sequence
from textwrap import shorten

from coevo.agent.blocks import RefusedError
from coevo.files import Tree
from coevo.skill.questions import Question, Reading

MAX_QUESTIONS = 12
MAX_READINGS = 5
_LONGEST_TEXT = 400
_SHORTEST_CODE = 16
_READING = re.compile(r"[-*\s]*\(?(\d{1,3}) ?%\)?[:,\s]*(.*)")
_BULLET = re.compile(r"\s*(?:[-*]|\d+[.)]) +(.*)")
_OPTIONS = re.compile(r"(.*?)[\s:,(]*`(-[^`]+)`[).\s]*")
_NAME_IN_CODE = re.compile(r"[A-Za-z]\w*(?:_|-?\d)[\w-]*")
_FORM = "Write each question as `- QUESTION`, and below it each reading as `  - 60% READING`."


def questions_in(text: str) -> tuple[Question, ...]:
    """From the entry `questions`. The chances of each question's readings come to one."""
    listed = list(_listed(text))
    if len(listed) > MAX_QUESTIONS:
        raise RefusedError(f"List at most {MAX_QUESTIONS} questions: those that matter most.")
    questions = {}
    for words, readings in listed:
        if not 2 <= len(readings) <= MAX_READINGS:
            raise RefusedError(f"{words!r} needs 2 to {MAX_READINGS} readings. {_FORM}")
        total = sum(max(percent, 1) for percent, _ in readings)
        (first, *others) = (_reading(said, max(percent, 1) / total) for percent, said in readings)
        first = first.model_copy(update={"options": ()})  # it is what the command does as it stands
        questions[words] = Question(text=_short(words), readings=(first, *others))
    return tuple(questions.values())


def without_tests(questions: Sequence[Question], suite: Tree, public: str) -> list[Question]:
    """The tester's reach the generator, so they lose each line and name that only the suite has."""
    source = "\n".join(file.text for file in suite.values())
    lines = {" ".join(line.split()) for line in source.splitlines()}
    code = [line for line in lines if len(line) >= _SHORTEST_CODE and line not in public]
    names = set(_NAME_IN_CODE.findall(source)) - set(_NAME_IN_CODE.findall(public))

    def cleaned(text: str) -> str:
        for line in sorted(code, key=len, reverse=True):
            text = text.replace(line, "...")
        return _NAME_IN_CODE.sub(lambda name: "..." if name[0] in names else name[0], text)

    return [
        Question(
            text=cleaned(question.text),
            readings=tuple(Reading(text=cleaned(r.text), chance=r.chance) for r in question.readings),
        )
        for question in questions
    ]


def _listed(text: str) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """A line with no mark goes on from the one before."""
    entries: list[tuple[int | None, str]] = []
    for line in filter(str.strip, text.splitlines()):
        if reading := _READING.fullmatch(line):
            entries.append((int(reading[1]), reading[2]))
        elif (bullet := _BULLET.fullmatch(line)) or not entries:
            entries.append((None, bullet[1] if bullet else line.strip()))
        else:
            entries[-1] = entries[-1][0], f"{entries[-1][1]} {line.strip()}"
    if entries and entries[0][0] is not None:
        raise RefusedError(_FORM)
    starts = [place for place, (percent, _) in enumerate(entries) if percent is None]
    for start, end in zip(starts, [*starts[1:], len(entries)], strict=False):
        readings = [(percent or 0, said) for percent, said in entries[start + 1 : end]]
        if readings or not entries[start][1].lower().lstrip("`").startswith("none"):
            yield entries[start][1], readings


def _reading(said: str, chance: float) -> Reading:
    if not (found := _OPTIONS.fullmatch(said)):
        return Reading(text=_short(said), chance=chance)
    try:
        return Reading(text=_short(found[1]), chance=chance, options=tuple(shlex.split(found[2])))
    except ValueError as error:
        raise RefusedError(f"The options `{found[2]}` cannot be read: {error}.") from error


def _short(text: str) -> str:
    return shorten(text, _LONGEST_TEXT, placeholder="...")
