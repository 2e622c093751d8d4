"""The JSON documents that an evaluation stores. Later releases must go on reading these."""

from typing import Literal

from coevo.roles.labeller import Label
from coevo.runs.records import Rate
from coevo.store import FORMAT, Record, Text

Verdict = Literal["helps", "harms", "no clear difference"]
BASELINE = "none"


class Design(Record):
    """eval.json"""

    format: int = FORMAT
    agent: str = "coevo's fresh agent"
    suite: Text
    arms: dict[str, Text]
    """Where each arm's treatment came from."""
    models: tuple[str, ...]
    digest: str
    """Of the tasks, the treatments, and the settings that decide how a rollout goes."""
    judges: dict[Text, Literal["oracle", "frozen suite"]]
    notes: tuple[Text, ...]


class Key(Record):
    task: Text
    instance: Text | None
    """None for the task's own inputs."""
    model: str
    arm: str
    repeat: int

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

    @property
    def judged(self) -> bool:
        return self.outcome != "error"


class Difference(Record):
    """An arm's pass rate less the baseline's, over the pairs in which both were judged."""

    pairs: int
    mean: float
    interval: tuple[float, float] | None
    """95%, by the bootstrap. None if there is only one thing to resample."""
    resampled: Literal["tasks", "pairs"]
    p_value: float
    """Of a two-sided sign test on the same units."""
    verdict: Verdict
    worse: tuple[str, ...]
    """The cases in which the arm passed less often."""


class Score(Record):
    """Of one arm with one model. Rollouts that ended in an error are in `errors`, and in nothing else."""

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
