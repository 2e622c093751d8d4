"""What a run reports, and the JSON documents that it stores. Later releases must go on reading these."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import computed_field

from coevo.models.usage import Spend
from coevo.runs.scores import CaseSummary
from coevo.runs.scores import Rate as Rate
from coevo.sandbox.hosts.policy import Request
from coevo.settings import Mode, Settings
from coevo.skill.candidate import Card, Command
from coevo.skill.questions import Question
from coevo.store import FORMAT, Record
from coevo_verifiers.receipt import Receipt

Outcome = Literal["verified", "surrogate-only", "failed", "unverified"]


class TaskReference(Record):
    name: str
    digest: str

    @property
    def key(self) -> str:
        return self.digest[:12]


class SkillReference(Record):
    """The skill that a run started from."""

    name: str
    digest: str
    oracle_calls: int
    """Over its whole lineage, as far as its evidence tells."""


class RunInfo(Record):
    """run.json: what `resume` needs."""

    format: int = FORMAT
    started: datetime
    task: TaskReference
    task_path: Path
    settings: Settings
    origin: SkillReference | None = None
    feedback: tuple[str, ...] = ()
    """All that has been given, whether or not the run has come to it yet."""
    left_out: tuple[str, ...] = ()
    """What in the folder of --inputs is no input, each with the reason."""
    look_alikes: dict[str, str] = {}
    """The descriptions of the bank's skills that lie nearest to the task, by name."""
    instruction: str = ""
    """For the report, since the task may move."""


class MutantRecord(Record):
    path: str
    kind: str
    description: str
    caught: bool
    excuse: str | None
    """The tester's reason why this output is right too."""


class Hardening(Record):
    """candidates/N/mutants.json"""

    suite: int
    mutants: tuple[MutantRecord, ...]


class MutantLimit(Record):
    """mutant-limit.json, in a run whose suite is too slow for as many as were asked for."""

    count: int


class Appeal(Record):
    """appeals/N.json"""

    candidate: int
    suite: int
    brought_by: Literal["generator", "tester", "rivals"]
    tests: tuple[str, ...]
    argument: str
    ruling: Literal["upheld", "overturned", "undecided"]
    reason: str
    overturned: tuple[str, ...]


class Verdicts(Record):
    """What the suite said of a candidate when the oracle judged it, and what the oracle said."""

    candidate: int
    suite: bool | None
    oracle: bool
    revisions: int
    """Those spent by then."""


class Feedback(Record):
    """One piece of feedback, and what became of the suite."""

    words: str
    tests: tuple[str, ...] = ()
    """Those that were written for it."""
    retired: dict[str, str] = {}
    """Tests and examples that it contradicts, each with the tester's reason."""
    untested: str = ""
    """Why it has no test of its own."""
    expectations: tuple[str, ...] = ()
    """Those that were written for it, for the judge."""


class Rehearsal(Record):
    """Which fresh agent tried a skill, and what it did with it."""

    agent: str
    """With its version."""
    model: str
    use: Literal["never loaded", "went its own way", "followed"]
    """An agent went its own way if it loaded a skill that has scripts, and ran none of them."""
    tokens: int | None = None

    @classmethod
    def of(cls, agent: str, model: str, loaded: bool | None, ran: bool | None) -> Self:
        """`loaded` is None for an agent that is handed the skill, and `ran` for a skill with no script."""
        if loaded is False:
            return cls(agent=agent, model=model, use="never loaded")
        return cls(agent=agent, model=model, use="went its own way" if ran is False else "followed")

    @property
    def loaded(self) -> bool:
        return self.use != "never loaded"

    def __str__(self) -> str:
        did = (
            "loaded the skill but went its own way"
            if self.use == "went its own way"
            else f"{self.use} the skill"
        )
        return f"{self.agent} on {self.model} {did}"


class Weighing(Record):
    """candidates/N/questions.json"""

    questions: tuple[Question, ...]


class Rival(Record):
    tokens: int
    reply: str = ""
    card: Card | None = None
    """Of a draft that has a command."""


class Baseline(Record):
    """How an agent with no skill did on the task, in one rollout."""

    passed_suite: bool
    same_outputs: bool
    """As those of the skill."""
    tokens: int
    tokens_with_skill: int | None
    """None unless a fresh agent passed with it."""
    tokens_to_make: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def uses_to_repay(self) -> int | None:
        """None if a use saves no tokens."""
        saved = self.tokens - (self.tokens_with_skill or self.tokens)
        return math.ceil(self.tokens_to_make / saved) if saved > 0 else None

    def __str__(self) -> str:
        if not self.passed_suite:
            found = "the skill was needed: an agent with none failed the suite"
        elif self.same_outputs:
            found = "the skill was not needed here: an agent with none made the same outputs"
        else:
            found = "an agent with no skill passed the suite too, with other outputs"
        found += f", in {self.tokens:,} tokens"
        if self.tokens_with_skill is None:
            return found
        repaid = (
            f"repays its making after {self.uses_to_repay:,} uses"
            if self.uses_to_repay
            else "saves no tokens"
        )
        return f"{found}. With the skill one took {self.tokens_with_skill:,}, so it {repaid}"


class Triggering(Record):
    """How a model chose among skills, on model-written requests that the description's author never saw."""

    loaded: int
    wanted: int
    """Requests that should load the skill, of which `loaded` did."""
    misloaded: int
    unwanted: int
    """Requests that should not, of which `misloaded` did."""
    right_at_first: int | None = None
    """Of all those, how many the description got right before it was revised. None if it was not."""
    agent: str | None = None
    """The real agent that chose, with its version. None if a model chose from a list."""
    calls: int | None = None
    """The calls to its model after which that agent was stopped."""

    def __str__(self) -> str:
        rate = f"loaded for {self.loaded} of {self.wanted} held-out requests that should load it"
        rate += f", and for {self.misloaded} of {self.unwanted} that should not"
        if self.right_at_first is not None:
            total = self.wanted + self.unwanted
            rate += f"; before its revision, {self.right_at_first} of {total} were right"
        return rate + (f" ({self.agent}, stopped after {self.calls} calls on each)" if self.agent else "")


class TriedRequest(Record):
    text: str
    wanted: bool
    kept_back: bool
    chosen: str | None


class DescriptionTrial(Record):
    """candidates/N/description.json"""

    description: str
    """The one that the frozen skill has."""
    look_alikes: dict[str, str]
    requests: tuple[TriedRequest, ...]
    triggering: Triggering


class Check(Record):
    """One of the things that a verdict rests on."""

    name: str
    status: Literal["passed", "failed", "not run"]
    detail: str = ""
    """What it found, or why it was not run."""

    @classmethod
    def ran(cls, name: str, passed: bool, detail: str = "") -> Self:
        return cls(name=name, status="passed" if passed else "failed", detail=detail)

    @classmethod
    def not_run(cls, name: str, reason: str) -> Self:
        return cls(name=name, status="not run", detail=reason)


class Summary(Record):
    outcome: Outcome
    reason: str
    mode: Mode
    stopped: bool
    """A cap ended the run, which can be resumed."""
    tests_passed: int
    tests_total: int
    rehearsed: bool | None
    """Whether a fresh agent passed the suite with this skill. None if none tried."""
    mutants_caught: int
    mutants_total: int
    instances_passed: int
    instances_total: int
    """Hidden instances that the frozen skill was run on."""
    revisions: int
    oracle_calls: int
    appeals: int
    searches: int
    verdicts: tuple[Verdicts, ...]
    tokens: int
    cost: float
    """In US dollars."""
    notes: tuple[str, ...]
    origin: SkillReference | None = None
    assumptions: tuple[str, ...] = ()
    """How the generator says that it read what the task leaves unclear."""
    feedback: tuple[Feedback, ...] = ()
    """What has joined the task."""
    triggering: Triggering | None = None
    checks: tuple[Check, ...] = ()
    rehearsal: Rehearsal | None = None
    """The agent, version and model that `rehearsed` speaks of."""
    cases: CaseSummary | None = None
    """No skill, before and after, if the run had cases."""
    questions: tuple[Question, ...] = ()
    """The open ones come first. The evidence has them without their effects, which quote the outputs."""
    baseline: Baseline | None = None
    awaits_answers: bool = False
    """It is `stopped` by --ask, and not by a cap."""

    @property
    def other_assumptions(self) -> list[str]:
        """Those that are not among the questions."""
        return [
            said for said in self.assumptions if not said.startswith(tuple(q.text for q in self.questions))
        ]

    @property
    def lineage_oracle_calls(self) -> int:
        return self.oracle_calls + (self.origin.oracle_calls if self.origin else 0)

    @property
    def passed(self) -> bool:
        return self.outcome in ("verified", "surrogate-only")


class Admission(Record):
    """What became of a skill that was offered to a bank."""

    name: str
    status: Literal["published", "unchanged", "candidate", "refused"]
    reason: str
    version: int | None = None
    tested: bool = False
    candidate: str | None = None
    """What `bank approve` takes."""

    @property
    def ok(self) -> bool:
        return self.status in ("published", "unchanged")

    def __str__(self) -> str:
        what = {
            "published": f"version {self.version}",
            "unchanged": f"unchanged, at version {self.version}",
            "candidate": f"kept as the pending version {self.candidate}",
            "refused": "refused",
        }[self.status]
        return f"{self.name}: {what}. {self.reason}"


class Result(Summary):
    """How a run ended. `skill` is the frozen skill's folder, if the run got as far as a candidate."""

    run_dir: Path
    skill: Path | None
    candidate: int | None = None
    """The number of the one that was frozen."""
    outputs: Path | None = None
    """The folder with the files that it made of the task's inputs."""
    banked: Admission | None = None
    patch: Path | None = None
    """Its edits to a git repository among the inputs, for `git apply`."""
    requests: tuple[Request, ...] = ()
    """What roles and skills asked of hosts."""
    spend: tuple[Spend, ...] = ()


class Manifest(Record):
    """manifest.json, in the evidence beside a frozen skill."""

    format: int = FORMAT
    name: str
    digest: str
    """Of the skill as it was tested. The receipt is bound to this."""
    files: dict[str, str]
    """The SHA-256 of each file of the skill."""
    evidence: dict[str, str] = {}
    """The same for the suite, and the rest that lies beside this file."""
    inputs: str | None = None
    """The digest of task/, if it was exported with the skill."""
    command: Command | None
    requirements: tuple[str, ...]
    variables: tuple[str, ...] = ()
    """The names of the secrets that the skill needs."""
    task: TaskReference
    environment: dict[str, str]
    models: dict[str, list[str]]
    sources: tuple[str, ...]
    """The addresses that the generator's research cites."""
    receipt: Receipt | None
    summary: Summary
    added: tuple[str, ...] = ()
    """The files that an export put in the skill, to carry its cases."""


@dataclass(frozen=True)
class Progress:
    """Sent when a step starts, and after each reply from a model."""

    run_dir: Path
    steps: tuple[str, ...]
    """The steps under way."""
    revisions: int = 0
    oracle_calls: int = 0
    tests: tuple[int, int] | None = None
    """Tests passing, and tests in all, at the latest check."""
    tokens: int = 0
    cost: float | None = 0
    """None while only models with no known price have answered."""
    found: tuple[str, ...] = ()
    """What the steps have found since the run began or was resumed, in words."""
