"""An agent's session, redacted and shortened, as a bank stores it. Later releases must go on reading it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import AwareDatetime, Field
from scipy.cluster.hierarchy import DisjointSet

from coevo.files import digest
from coevo.store import FORMAT, Record

FOLDER = "logs"
"""In a bank."""

Outcome = Literal["success", "failure", "unknown"]
OutcomeSource = Literal["reward", "user", "model"]

_HEADINGS = {"prompt": "the user", "reply": "the agent", "action": "the agent calls"}
_AUTHORITY = (None, "model", "reward", "user")
_CREDITS = {"reward": " (a recorded reward)", "user": " (the user's label)", "model": " (model-labelled)"}
_PRECEDENCE = ("failure", "success", "unknown")
_REQUEST_CHARACTERS = 2000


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
        text, feedback = _cut(self.text, longest), _cut(self.feedback, longest)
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
    def _completeness(self) -> tuple[int, int, bool, int]:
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
        outcome = self.outcome + _CREDITS.get(self.outcome_source or "", "")
        skills = ", ".join(self.skills) or "none"
        return f"Agent: {self.agent}\nSkills used: {skills}\nOutcome: {outcome}\n\n{chain}\n"

    def with_outcome(self, outcome: Outcome, source: OutcomeSource | None, reason: str = "") -> "Episode":
        fields = {"outcome": outcome, "outcome_source": source, "outcome_reason": reason}
        return self.model_copy(update=fields)

    def merged(self, copy: "Episode") -> "Episode":
        """With another reading of the session: the fuller log, the weightier outcome, and the first user."""
        older, newer = (self, copy) if copy._completeness >= self._completeness else (copy, self)
        fuller = copy if copy._completeness > self._completeness else self
        judges = [copy] if copy.outcome_source == "user" else [newer, older]
        # A model's label is of the steps that it read.
        judges = [each for each in judges if each.outcome_source != "model" or each.steps == fuller.steps]
        judge = max(judges, key=lambda each: _AUTHORITY.index(each.outcome_source))
        judged = fuller.with_outcome(judge.outcome, judge.outcome_source, judge.outcome_reason)
        history = tuple(sorted({*self.history, *copy.history}))
        merged = judged.model_copy(update={"user": self.user, "history": history})
        return self if merged.model_copy(update={"format": self.format}) == self else merged


def fair_share(lengths: Iterable[int], total: int) -> int:
    """The greatest length to which texts can be cut so that together they fit in `total`."""
    ordered = sorted(lengths)
    for number, length in enumerate(ordered):
        if length > (share := total // (len(ordered) - number)):
            return share
        total -= length
    return max(ordered, default=0)


def gap(characters: int) -> str:
    return f"\n[{characters} characters are left out]\n"


def _cut(text: str, length: int | None) -> str:
    """It stays whole if the note about the gap would be longer than the gap."""
    if length is None or len(text) <= length:
        return text
    half = length // 2
    ends = text[:half] + gap(len(text) - 2 * half) + text[len(text) - half :]
    return min(text, ends, key=len)


@dataclass(frozen=True)
class Summary:
    """As much of an episode as it takes to group it, so that a bank's logs need not fit in memory."""

    id: str
    user: str
    skills: tuple[str, ...]
    outcome: Outcome
    request: str
    digest: str
    when: float
    history: tuple[str, ...] = ()
    opening: str = ""
    """When and how it began, which Claude Code copies into a fork."""
    is_format_1: bool = False
    """That format kept no `history`, so only the opening can tell."""

    @classmethod
    def of(cls, episode: Episode) -> Self:
        opening = ""
        if episode.agent == "claude-code" and episode.started:
            opening = digest(episode.started.isoformat(), *(step.text for step in episode.steps[:2]))
        when = episode.started.timestamp() if episode.started else 0
        request = episode.request[:_REQUEST_CHARACTERS]
        about = episode.id, episode.user, episode.skills, episode.outcome
        return cls(*about, request, episode.digest, when, episode.history, opening, episode.format == 1)


def conversations(logs: Sequence[Summary]) -> dict[str, str]:
    """For each episode's id, a name that it shares with just those that repeat its history, as forks do."""
    old_openings = {log.opening for log in logs if log.is_format_1 and log.opening}
    sets = DisjointSet(log.id for log in logs)
    for log in logs:
        for mark in (*log.history, *old_openings & {log.opening}):
            sets.add(mark)
            sets.merge(log.id, mark)
    return {log.id: sets[log.id] for log in logs}


def precedence(outcome: Outcome, name: str) -> tuple[int, str]:
    """The least speaks for its conversation. A fork that went well does not undo a failure."""
    return _PRECEDENCE.index(outcome), name
