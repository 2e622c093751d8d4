"""The graph's state. It is stored at each step, so it holds no files: those are in the run folder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import AliasChoices, Field
from pydantic.dataclasses import dataclass

from coevo.models.reply import Cursor
from coevo.roles.referee import Dispute
from coevo.runs.records import Feedback, Rehearsal, Verdicts
from coevo.runs.scores import Tally
from coevo.skill.questions import Question
from coevo_verifiers.receipt import Receipt


@dataclass(frozen=True)
class Score:
    suite: int
    passing: int
    total: int
    passed: bool
    sound: bool = True
    """It gets the examples right, and fails none of coevo's own checks."""


@dataclass(frozen=True)
class Attempt:
    """What is known of one candidate."""

    number: int
    digest: str
    scripted: bool
    """False for a skill that is procedure alone."""
    outputs: str | None = None
    """The digest of its trial's snapshot, if the trial succeeded."""
    score: Score | None = None
    upheld: tuple[str, ...] = ()
    """Tests that it failed, and that a referee has heard an appeal against."""
    rehearsed: bool | None = None
    receipt: Receipt | None = None
    author: Cursor | None = None
    user: Cursor | None = None
    """Where the generator, and the fresh agent that used it, stood once they had handed in."""
    rehearsal: Rehearsal | None = None
    tally: Tally | None = None
    """How an agent did with it on the cases that the generator may see."""
    case_list: int = 0
    """The one that `tally` goes by."""
    parent: int | None = None
    """The candidate that it was made from, if it was made for cases that that one failed."""
    switched_from: int | None = None
    """The candidate whose code it has, with other readings."""
    outdone: bool = False
    """A rival passes the suite too, with a better value."""

    @property
    def never_loaded(self) -> bool:
        """What the fresh agent made then says nothing of the skill."""
        return self.rehearsal is not None and not self.rehearsal.loaded


@dataclass(frozen=True)
class Failure:
    kind: Literal[
        "no_skill",
        "crash",
        "tests",
        "cases",
        "memorised",
        "rehearsal",
        "never_loaded",
        "rejected",
        "doubts",
        "outdone",
    ]
    signature: str = ""
    """Equal for two failures that are the same failure."""


@dataclass(frozen=True)
class FeedbackStart:
    """Where the run stood when the latest feedback joined its task. Limits count from here."""

    candidate: int | None = None
    """The one that was frozen."""
    attempts: int = 0
    failures: int = Field(default=0, validation_alias=AliasChoices("failures", "setbacks"))
    revisions: int = 0
    appeals: int = 0


@dataclass(frozen=True)
class State:
    generator: Cursor = Cursor(role="generator")
    tester: Cursor = Cursor(role="tester")
    fresh_agent: Cursor = Cursor(role="fresh_agent")
    attempts: tuple[Attempt, ...] = ()
    chosen: int | None = None
    """The candidate in hand, if not the latest: the one to build on or, at the end, to freeze."""

    suite: int = 0
    """The number of the locked suite, or 0 while there is none."""
    suite_authors: tuple[Cursor, ...] = ()
    """Where the tester stood after each time that it handed in tests."""
    vetted: bool = False
    """The suite has been vetted on outputs that pass it."""
    unfit: str | None = None
    """Why the suite cannot be trusted, once the tester has failed to mend it."""
    provisional: tuple[str, ...] = ()
    """Tests that were written after a rejection."""
    excused: tuple[tuple[str, str], ...] = ()
    """Damage that the tester holds to be right too, with the reason."""

    cases: int = 0
    """The number of the list of cases, or 0 if there is none."""
    judged: bool = False
    """Some case has an expectation."""
    judge_vetted: bool = False
    judge_trials: int = 0
    spoiled: bool = False
    """The checks have been tried on spoiled outputs."""
    measured: bool = False
    """The frozen candidate has been tried on the held-out cases."""

    doubts: tuple[Question, ...] = ()
    """The tester's questions, until the generator has been given them."""
    rivals: tuple[str, ...] = ()
    rivals_told: int = 0
    """How many of them the generator has been told of."""
    deepened: bool = False
    """The tester has looked at rejected outputs."""
    answered: bool = False
    """The user has answered at a pause, so nothing more is spent on this candidate."""

    failure: Failure | None = None
    """What stands against the latest candidate. Its text for the generator is in the run folder."""
    past_failures: tuple[Failure, ...] = ()
    """Those that a revision has answered."""
    gap: str | None = None
    """What to search for before the next revision."""
    dispute: Dispute | None = None
    """What the referee is to hear next."""
    unsettled: bool = False
    """The referee could not decide, and only provisional tests stand against the candidate."""

    revisions: int = 0
    hardenings: int = 0
    appeals: int = 0
    gaps: int = 0
    verdicts: tuple[Verdicts, ...] = ()

    feedback: tuple[Feedback, ...] = ()
    since: FeedbackStart = FeedbackStart()
    undescribed: str | None = None
    """Why the frozen candidate's description could not be tried."""

    @property
    def revisions_spent(self) -> int:
        return self.revisions - self.since.revisions

    @property
    def current_attempts(self) -> tuple[Attempt, ...]:
        """The candidates that were written for the task as it now is."""
        return self.attempts[self.since.attempts :]

    @property
    def attempt(self) -> Attempt:
        """The candidate in hand."""
        return self.attempts[-1 if self.chosen is None else self.chosen - 1]

    @property
    def oracle_calls(self) -> int:
        return len(self.verdicts)

    @property
    def rejections(self) -> list[Attempt]:
        return [
            attempt for attempt in self.current_attempts if attempt.receipt and not attempt.receipt.passed
        ]

    def passed_with(self, attempt: Attempt) -> Attempt | None:
        """The candidate with the very same outputs that the oracle has passed."""
        passed = (each for each in self.current_attempts if each.receipt and each.receipt.passed)
        return next((each for each in passed if each.outputs == attempt.outputs), None)

    def was_rejected(self, attempt: Attempt) -> bool:
        """Whether the oracle has failed this candidate, or another with the very same outputs."""
        return any(a.receipt and not a.receipt.passed and a.outputs == attempt.outputs for a in self.attempts)

    def is_unjudged(self, attempt: Attempt) -> bool:
        return attempt.outputs is not None and not attempt.receipt and not self.was_rejected(attempt)

    @property
    def has_checks(self) -> bool:
        return bool(self.suite or self.cases)

    def only_on_cases(self, attempt: Attempt) -> bool:
        """An agent applies it, so the suite is run on each rollout on a case, and on no single trial."""
        return bool(self.cases) and not attempt.scripted

    def passes_tests(self, attempt: Attempt) -> bool:
        """Whether its trial passes the suite as it now is. Where that is not asked, whether it is sound."""
        if not (score := attempt.score) or score.suite != self.suite:
            return False
        return score.passed if self.suite and not self.only_on_cases(attempt) else score.sound

    def tally(self, attempt: Attempt) -> Tally | None:
        """On the cases as they now are."""
        return attempt.tally if attempt.case_list == self.cases else None

    def passes(self, attempt: Attempt) -> bool:
        tally = self.tally(attempt)
        on_cases = not self.cases or (tally is not None and tally.passed and not attempt.never_loaded)
        return self.has_checks and self.passes_tests(attempt) and on_cases

    def doubting(self, questions: Sequence[Question]) -> "State":
        return replace(self, doubts=tuple({each.id: each for each in (*self.doubts, *questions)}.values()))

    def with_attempt(self, attempt: Attempt) -> "State":
        attempts = (attempt if each.number == attempt.number else each for each in self.attempts)
        return replace(self, attempts=tuple(attempts))
