"""A question is a point that a task leaves open. Each of its readings is one way to decide it."""

import heapq
import math
import shlex
from collections.abc import Sequence
from typing import Literal

from pydantic import computed_field

from coevo.files import digest
from coevo.store import Record

Choice = tuple[int, ...]
"""For each of some questions, the place of one of its readings."""
Settler = Literal["the user", "an example", "the oracle", "the oracle's pick"]
"""The oracle *picked* a reading if it rejected the generator's own choice first."""

SAME = "same outputs"
OTHER = "other outputs"


class Reading(Record):
    text: str
    chance: float = 1
    """Its author's guess that the task's owner means this."""
    options: tuple[str, ...] = ()
    """Added to the command as it was handed in, they make the skill follow this reading."""
    result: Literal["not run", "same outputs", "other outputs", "fails", "gets an example wrong"] = "not run"
    effect: str = ""
    """The lines of the outputs that it changes."""

    @property
    def is_ruled_out(self) -> bool:
        return self.result in (SAME, "gets an example wrong")


class Question(Record):
    text: str
    readings: tuple[Reading, ...]
    chosen: int = 0
    """The place of the reading that the skill follows."""
    settled_by: Settler | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        """It goes by the words, so that an answer typed twice cannot reach another question."""
        return digest(self.text)[:4]

    @property
    def followed(self) -> Reading:
        return self.readings[self.chosen]

    @property
    def others(self) -> list[Reading]:
        return [reading for place, reading in enumerate(self.readings) if place != self.chosen]

    @property
    def changes_nothing(self) -> bool:
        return bool(self.others) and all(reading.result == SAME for reading in self.others)

    @property
    def doubt(self) -> float:
        """The chance that the owner wants other outputs."""
        return sum(reading.chance for reading in self.others if not reading.is_ruled_out)

    def without_effects(self) -> "Question":
        readings = tuple(reading.model_copy(update={"effect": ""}) for reading in self.readings)
        return self.model_copy(update={"readings": readings})

    def as_assumption(self) -> str:
        return f"{self.text} {self.followed.text}"

    def as_handed_in(self) -> str:
        """In the form in which a role writes it."""
        options = [f": `{shlex.join(each.options)}`" if each.options else "" for each in self.readings]
        lines = (f"  - {r.chance:.0%} {r.text}{end}" for r, end in zip(self.readings, options, strict=True))
        return "\n".join([f"- {self.text}", *lines])


def options_of(questions: Sequence[Question]) -> tuple[str, ...]:
    return tuple(word for question in questions for word in question.followed.options)


def likeliest(questions: Sequence[Question], count: int) -> list[tuple[float, Choice]]:
    """Choices that options can bring about, with their chances if the questions are independent."""
    best: list[tuple[float, Choice]] = [(1, ())]
    for question in questions:
        chances = {question.chosen: math.fsum(r.chance for r in question.readings if r.result == SAME)}
        chances[question.chosen] += question.followed.chance
        chances |= {place: r.chance for place, r in enumerate(question.readings) if r.result == OTHER}
        extended = ((p * q, (*choice, place)) for p, choice in best for place, q in chances.items())
        best = heapq.nlargest(count, extended, key=lambda pair: pair[0])
    return best
