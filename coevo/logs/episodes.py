"""An agent's session, redacted and shortened, as a bank stores it. Later releases must go on reading it."""

from typing import Literal

from pydantic import AwareDatetime, Field

from coevo.files import digest
from coevo.logs.shortening import cut, fair_share
from coevo.store import FORMAT, Record

FOLDER = "logs"
"""In a bank."""

Outcome = Literal["success", "failure", "unknown"]
OutcomeSource = Literal["reward", "user", "model"]

_HEADINGS = {"prompt": "the user", "reply": "the agent", "action": "the agent calls"}
_AUTHORITY = (None, "model", "reward", "user")
_TOLD_BY = {"reward": " (a recorded reward)", "user": " (the user's label)", "model": " (model-labelled)"}


class Step(Record):
    kind: Literal["prompt", "reply", "action"]
    """What the user said, what the agent said, or a call of a tool."""
    text: str
    """Of an action, its arguments."""
    tool: str = ""
    feedback: str = ""
    """What the tool gave back."""
    failed: bool = False
    after_gap: int = 0
    """Steps just before this one that were left out for length."""

    def as_text(self, longest: int | None = None) -> str:
        text, feedback = (
            part if longest is None else cut(part, longest) for part in (self.text, self.feedback)
        )
        skipped = f"[{self.after_gap} steps are left out here]" if self.after_gap else ""
        heading = f"## {_HEADINGS[self.kind]} {self.tool}".rstrip()
        answer = "## it fails" if self.failed else "## it gives" if self.feedback else ""
        return "\n\n".join(filter(None, [skipped, heading, text, answer, feedback]))


class PassedOver(Record):
    unreadable: int = 0
    """Lines that were cut off, damaged or too long."""
    unknown: int = 0
    """Records of a type that coevo does not know."""


class Episode(Record):
    """logs/ID.json"""

    format: int = FORMAT
    id: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,99}$")
    """The same for a session wherever its log lies, however it grows, and whoever imports it."""
    agent: str
    user: str
    started: AwareDatetime | None = None
    skills: tuple[str, ...] = ()
    """Those that the agent used, as slugs."""
    outcome: Outcome = "unknown"
    outcome_source: OutcomeSource | None = None
    outcome_reason: str = ""
    """A model's, for its label."""
    steps: tuple[Step, ...] = ()
    records: int = 0
    """How many the log had. A later copy of a log has more."""
    passed_over: PassedOver = PassedOver()
    history: tuple[str, ...] = ()
    """Ids of the sessions, and of the records, that its log may share with a fork's or a parent's."""

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.id}.json"

    @property
    def request(self) -> str:
        """The first thing that the user asked. Empty if the log does not say."""
        return next((step.text for step in self.steps if step.kind == "prompt"), "")

    @property
    def chain(self) -> str:
        return "\n\n".join(step.as_text() for step in self.steps)

    @property
    def _fullness(self) -> tuple[int, int, bool, int]:
        """Of two readings of the same records, a later release's understands more."""
        return self.records, -self.passed_over.unreadable, bool(self.request), self.format

    @property
    def digest(self) -> str:
        return digest(self.chain, self.outcome, *self.skills)

    def as_text(self, characters: int | None = None) -> str:
        """For a model to read. It is others' text, so a prompt must quote it.

        The longest texts are cut to fit in about `characters`. Every step keeps its heading.
        """
        lengths = (len(text) for step in self.steps for text in (step.text, step.feedback))
        longest = None if characters is None else fair_share(lengths, characters)
        chain = "\n\n".join(step.as_text(longest) for step in self.steps)
        outcome = self.outcome + _TOLD_BY.get(self.outcome_source or "", "")
        skills = ", ".join(self.skills) or "none"
        return f"Agent: {self.agent}\nSkills used: {skills}\nOutcome: {outcome}\n\n{chain}\n"

    def judged(self, outcome: Outcome, source: OutcomeSource | None, reason: str = "") -> "Episode":
        return self.model_copy(
            update={"outcome": outcome, "outcome_source": source, "outcome_reason": reason}
        )

    def rewarded(self, passed: bool | None) -> "Episode":
        return self if passed is None else self.judged("success" if passed else "failure", "reward")

    def merged(self, copy: "Episode") -> "Episode":
        """With another reading of the session: the fuller log, the weightier outcome, and the first user."""
        older, newer = (self, copy) if copy._fullness >= self._fullness else (copy, self)
        fuller = copy if copy._fullness > self._fullness else self
        judges = [copy] if copy.outcome_source == "user" else [newer, older]
        # A model's label is of the steps that it read.
        judges = [each for each in judges if each.outcome_source != "model" or each.steps == fuller.steps]
        judge = max(judges, key=lambda each: _AUTHORITY.index(each.outcome_source))
        judged = fuller.judged(judge.outcome, judge.outcome_source, judge.outcome_reason)
        history = tuple(sorted({*self.history, *copy.history}))
        merged = judged.model_copy(update={"user": self.user, "history": history})
        return self if merged.model_copy(update={"format": self.format}) == self else merged
