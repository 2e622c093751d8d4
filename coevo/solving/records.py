"""What `coevo solve` stores. Later releases must go on reading these."""

from pathlib import Path
from typing import Literal

from coevo.runs.records import Outcome, TaskReference
from coevo.store import FORMAT, Record

INFO = "solve.json"
SOLVED = "solved.json"
EVOLUTION = "evolution"
"""The run that creates or refines a skill, if it takes one."""


class SolveInfo(Record):
    """solve.json"""

    format: int = FORMAT
    task: TaskReference
    bank_state: str | None
    """The commit that the agent chooses from."""


class Solved(Record):
    """How `solve` ended. It is stored as solved.json."""

    format: int = FORMAT
    outcome: Outcome | Literal["unchecked"]
    """`unchecked`: the agent says that the job is done, and there were no tests to hold it to."""
    passed: bool
    reason: str
    way: Literal["reused", "created", "refined"]
    """How the job was done or, if it was not, how that was last tried."""
    skill: str | None
    """Its name in the bank."""
    stopped: bool = False
    """A cap ended the work. Solve again with the same `run_dir` and a higher cap."""
    outputs: Path | None
    """The folder with the job's files."""
    remembered: str = ""
    """What was left in the skill's memory."""
    model_calls: int
    tokens: int
    cost: float
    """In US dollars."""
    notes: tuple[str, ...] = ()
    """For the user, from the run that created or refined the skill."""
    run_dir: Path
    patch: Path | None = None
    """The job's edits to a git repository among the inputs, for `git apply`."""
