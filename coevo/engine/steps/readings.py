"""Running a candidate under other readings of its questions, which takes no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from coevo.engine.state import Attempt, State
from coevo.engine.steps.grading import Grading
from coevo.files import digest, digest_tree
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Contents
from coevo.harness.comparison import Comparer
from coevo.harness.graders.examples import ExampleGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.rollout import Rollout
from coevo.runs.records import Weighing
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Candidate, Installed
from coevo.skill.questions import OTHER, SAME, Choice, Question, Reading, likeliest
from coevo.store import load_if_present, save
from coevo_verifiers.suite import OUTPUTS_ONLY

MAX_CHOICES = 16
"""Sets of readings that are run before the oracle is given one."""
LEAST_CHANCE = 0.01
"""A set that is less likely than this is not worth an oracle call."""
_AGAINST_THE_SUITE = 0.3
"""What is left of a set's chance if the suite fails it. The suite has passed outputs that were wrong."""


@dataclass(frozen=True)
class Readings:
    """Of one candidate whose trial has succeeded."""

    grading: Grading
    attempt: Attempt

    def weighed(self, state: State) -> tuple[Question, ...]:
        """Its questions, with what each other reading changes."""
        if not (known := load_if_present(file := self.grading.run.questions(self.attempt.number), Weighing)):
            asked = self._candidate.card.questions
            save(file, known := Weighing(questions=tuple(self._weigh(state, asked))))
        return known.questions

    def next_choice(self, state: State) -> Choice | None:
        """A pass ends the search, so one bit tells most about the likeliest outputs that are not rejected."""
        if not any(other.result == OTHER for question in self.weighed(state) for other in question.others):
            return None
        suite = SuiteGrader(self.grading.harness, self.grading.run.suite(state.suite))
        rejected = {self.comparer.key(self.outputs(self.grading.result(each))) for each in state.rejections}
        choices: dict[str, Choice] = {}
        chances: dict[str, float] = {}
        for chance, choice in likeliest(self.weighed(state), MAX_CHOICES):
            if (result := self._run(self._candidate.following(choice))) is None:
                continue
            if (key := self.comparer.key(self.outputs(result))) not in rejected:
                choices.setdefault(key, choice)
                is_passed = suite.check(result, OUTPUTS_ONLY).passed
                chances[key] = chances.get(key, 0) + chance * (1 if is_passed else _AGAINST_THE_SUITE)
        tried = {attempt.digest for attempt in state.attempts}
        keys = sorted((key for key in chances if chances[key] >= LEAST_CHANCE), key=lambda k: -chances[k])
        return next(
            (choices[k] for k in keys if self._candidate.following(choices[k]).digest not in tried), None
        )

    @cached_property
    def comparer(self) -> Comparer:
        again = self._run(self._candidate)
        return Comparer.from_repeat(self._own_outputs, self.outputs(again)) if again else Comparer()

    def difference(self, result: Snapshot) -> str:
        """From the candidate's own outputs."""
        return self.comparer.difference(self._own_outputs, self.outputs(result))

    def outputs(self, result: Snapshot) -> Contents:
        return self.grading.harness.main_outputs(self.grading.harness.outputs_of(result))

    @cached_property
    def _own_outputs(self) -> Contents:
        return self.outputs(self.grading.result(self.attempt))

    @cached_property
    def _candidate(self) -> Candidate:
        return self.grading.run.candidate(self.attempt.number)

    def _weigh(self, state: State, asked: Sequence[Question]) -> Iterator[Question]:
        own = [question.chosen for question in asked]
        for number, question in enumerate(asked):
            readings = list(question.readings)
            for place, reading in enumerate(readings):
                if place != question.chosen and (reading.options or place == 0):
                    other = self._candidate.following((*own[:number], place, *own[number + 1 :]))
                    readings[place] = self._tried(state, reading, other)
            tried = question.model_copy(update={"readings": tuple(readings)})
            by_example = not tried.changes_nothing and all(each.is_ruled_out for each in tried.others)
            yield tried.model_copy(update={"settled_by": "an example" if by_example else None})

    def _tried(self, state: State, reading: Reading, other: Candidate) -> Reading:
        if (result := self._run(other)) is None:
            return reading.model_copy(update={"result": "fails"})
        if not (effect := self.difference(result)):
            return reading.model_copy(update={"result": SAME})
        rollout = Rollout(CommandAgent(), self._installed(other), result)
        wrong = ExampleGrader(self.grading.harness, self.grading.examples(state)).grade(rollout).failures
        return reading.model_copy(
            update={"result": "gets an example wrong" if wrong else OTHER, "effect": effect}
        )

    def _run(self, candidate: Candidate) -> Snapshot | None:
        """None if it fails, or makes nothing. A command that is on record is not run again."""
        if not (archive := self._archive(candidate)).exists():
            self.grading.harness.roll_out(CommandAgent(), self._installed(candidate), archive)
        return result if (result := Snapshot(archive)).changes() else None

    def _archive(self, candidate: Candidate) -> Path:
        assert candidate.card.command is not None
        key = digest(digest_tree(candidate.resources), candidate.card.command.line())
        return self.grading.run.readings / f"{key[:12]}.tar"

    def _installed(self, candidate: Candidate) -> Installed:
        return replace(self.grading.installed(self.attempt), candidate=candidate)
