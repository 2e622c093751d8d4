"""What an evaluation stores, and where. Later releases must go on reading these."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from coevo.errors import InputError
from coevo.models.estimate import Estimate
from coevo.models.journal import JOURNAL_FILE, has_replies
from coevo.models.usage import Usage
from coevo.roles.labeller import Label
from coevo.runs.folder import TRIAL
from coevo.runs.records import Rate
from coevo.runs.scores import Difference as Difference
from coevo.settings import AgentName
from coevo.store import FORMAT, Record, Text, load, load_if_present, save

BASELINE = "none"
OWN_AGENT = "coevo's fresh agent"


class Design(Record):
    """eval.json"""

    format: int = FORMAT
    agent: str = OWN_AGENT
    """The `agents`, in words."""
    suite: Text
    arms: dict[str, Text]
    """Where each arm's treatment came from."""
    models: tuple[str, ...]
    digest: str
    """Of the tasks, the treatments, and the settings that decide how a rollout goes."""
    judges: dict[Text, Literal["oracle", "frozen suite"]]
    notes: tuple[Text, ...]
    agents: tuple[AgentName, ...] = ("coevo",)


class Key(Record):
    task: Text
    instance: Text | None
    """None for the task's own inputs."""
    model: str
    arm: str
    repeat: int
    agent: AgentName = "coevo"

    @property
    def case(self) -> str:
        return f"{self.task}/{self.instance}" if self.instance else self.task


class RolloutResult(Key):
    """trial.json"""

    outcome: Literal["passed", "failed", "error"]
    """`error` is the fault of a model's server, a sandbox or the tests, and says nothing of the arm."""
    reason: Text = ""
    finished: bool = False
    """Whether the agent handed in its work before its replies ran out."""
    opened: bool | None = None
    """Whether the agent read its treatment. None if it had none."""
    ran: bool | None = None
    """Whether it ran a script of the skill. None if there was none to run."""
    tokens: int = 0
    cost: float | None = 0
    seconds: float = 0
    label: Label | None = None
    program: str | None = None
    """A real agent's name and version."""

    @property
    def judged(self) -> bool:
        return self.outcome != "error"


class Score(Record):
    """Of one arm, agent and model. Rollouts that ended in an error are in `errors`, and in nothing else."""

    model: str
    arm: str
    passed: Rate
    passed_on_instances: Rate
    errors: int
    difference: Difference | None
    opened: Rate
    ran: Rate
    mean_tokens: float | None
    mean_seconds: float | None
    modes: dict[str, int]
    effects: dict[str, int]
    agent: AgentName = "coevo"
    programs: tuple[str, ...] = ()
    """A real agent's name and version. There are several if it was updated before all was done."""


class Evaluation(Record):
    """results.json"""

    format: int = FORMAT
    design: Design
    planned: int
    stopped: Text | None
    """Why some of the planned rollouts or labels are missing."""
    labels: str = "model-labelled"
    tokens: int
    cost: float
    """In US dollars, with labels, and without models that have no known price."""
    scores: tuple[Score, ...]
    trials: tuple[RolloutResult, ...]
    estimate: Estimate | None = None
    """Of what is left to do. Only a dry run has one."""


class EvaluationFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.info_file = self.path / "eval.json"
        self.results_file = self.path / "results.json"
        self._rollouts = self.path / "trials"

    def begin(self, design: Design) -> None:
        """For whoever holds the folder's lock."""
        if any(map(has_replies, self._journals())) and load(self.info_file, Design).digest != design.digest:
            what = "an evaluation of other tasks, skills or settings"
            raise InputError(f"{self.path} holds {what}. Name another folder with --run-dir.")
        save(self.info_file, design)

    def own_inputs(self, task: str) -> Path:
        return self._rollouts / task / "task"

    def rollout_dir(self, key: Key) -> Path:
        case = self._rollouts / key.task / (f"instances/{key.instance}" if key.instance else "task")
        agent = "" if key.agent == "coevo" else f"{key.agent}+"  # no quoted name has a plus
        return case / (agent + quote(key.model, safe="")) / key.arm / str(key.repeat)

    def rollout(self, key: Key) -> RolloutResult | None:
        return load_if_present(self.rollout_dir(key) / TRIAL, RolloutResult)

    def results(self) -> Evaluation:
        if not self.results_file.exists():
            raise InputError(f"{self.path} has no results yet. Run the same `coevo eval` again to go on.")
        return load(self.results_file, Evaluation)

    def usage(self) -> Usage:
        return Usage.in_journals(self._journals())

    def _journals(self) -> Iterator[Path]:
        return self._rollouts.rglob(JOURNAL_FILE)
