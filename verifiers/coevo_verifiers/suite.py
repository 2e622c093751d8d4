"""Running a folder of pytest files, and reading what happened."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from coevo_verifiers.box import VERDICTS, Box

RUNNER = Path(__file__).parent / "runner"
ORIGINALS = "/original"
"""Inputs that the work changed are kept below this folder, for the `original` fixture."""

RETIRED = "retired.json"
"""In a suite's folder: the tests that no longer count, each with the reason."""
OUTPUTS_ONLY = "--outputs-only"
OTHER_INPUTS = "--other-inputs"

_REPORT = "report.json"


class TestResult(BaseModel, frozen=True):
    name: str
    status: Literal["passed", "failed", "error", "skipped", "uncollected"]
    message: str = ""
    basis: str = ""
    runs_skill: bool = False
    failing_input: str = ""
    """For a test that runs the skill: the smallest input that it fails on."""

    @property
    def function(self) -> str:
        """The name without its parameters."""
        return self.name.partition("[")[0]


class Report(BaseModel, frozen=True):
    results: tuple[TestResult, ...]
    log: str
    """Holds the tests' source. It is not for a role that may see only the diagnosis."""
    problem: str | None = None
    """Why there are no results."""
    skill_log: str = ""
    """What the skill printed when it last failed on other inputs. It is not for the tester."""

    @classmethod
    def of(cls, recorded: str, log: str, status: str) -> Self:
        """From the recorder's JSON, which is missing or cut short if pytest did not finish."""
        try:
            results = TypeAdapter(tuple[TestResult, ...]).validate_json(recorded)
        except ValidationError:
            return cls(results=(), log=log, problem=f"the tests did not finish ({status})")
        return cls(results=results, log=log, problem=None if results else "no test was found")

    @property
    def failures(self) -> list[TestResult]:
        return [result for result in self.results if result.status != "passed"]

    @property
    def passing(self) -> int:
        return len(self.results) - len(self.failures)

    @property
    def passed(self) -> bool:
        """Skips, errors and an empty suite are not passes."""
        return bool(self.results) and not self.failures and not self.problem


@dataclass(frozen=True)
class Pytest:
    """Where a sandbox has an interpreter, the `RUNNER` folder, and pytest with Hypothesis."""

    python: str
    runner: str
    tools: str

    def command(self, tests: str, *options: str) -> str:
        script = f"{self.runner}/run_pytest.py"
        return shlex.join([self.python, "-I", script, self.tools, tests, f"{VERDICTS}/{_REPORT}", *options])

    def run(self, box: Box, tests: str, *options: str) -> Report:
        ran = box.run(self.command(tests, *options))
        recorded = box.read(VERDICTS).get(_REPORT)
        return Report.of(recorded.text if recorded else "", ran.output, ran.status)
