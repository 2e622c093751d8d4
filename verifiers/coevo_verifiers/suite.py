"""Running a folder of pytest files on outputs, or on many mutants of them, and reading what happened."""

import math
import pickle
import shlex
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Literal, Protocol, Self

from pydantic import BaseModel, TypeAdapter, ValidationError

SUITE = "/suite"
TESTS = "/tests"
VERIFIER = "/verifier"
VERDICTS = "/logs/verifier"
"""Where tests leave their verdict. No result may bring anything to this folder."""
RUNNER = Path(__file__).parent / "runner"
ORIGINALS = "/original"
"""Inputs that the work changed are kept below this folder, for the `original` fixture."""
REPLY = "/reply.md"
"""Holds what an agent said at the end, for the `reply` fixture."""
RETIRED = "retired.json"
"""In a suite's folder: the tests that no longer count, each with the reason."""
OUTPUTS_ONLY = "--outputs-only"
OTHER_INPUTS = "--other-inputs"
STOP_AT_A_FAILURE = "-x"
MUTANTS = "/coevo/mutants"
MUTANT_SECONDS = 60.0
NO_TEST = "no test was found"
_REPORT = "report.json"
_RUNS = f"{VERDICTS}/mutants"


class TestResult(BaseModel, frozen=True):
    name: str
    status: Literal["passed", "failed", "error", "skipped", "uncollected"]
    message: str = ""
    basis: str = ""
    runs_skill: bool = False
    failing_input: str = ""
    """For a test that runs the skill: the smallest input that it fails on."""
    minimise: float | None = None
    maximise: float | None = None
    """A value that the task wants as low, or as high, as can be."""

    @property
    def objective(self) -> float | None:
        return self.maximise if self.minimise is None else self.minimise

    def beats(self, other: "TestResult") -> bool:
        """By more than rounding."""
        pairs = ((self.minimise, other.minimise), (other.maximise, self.maximise))
        return any(a is not None and b is not None and a < b and not math.isclose(a, b) for a, b in pairs)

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
        """From the plug-in's JSON, which is missing or cut short if pytest did not finish."""
        try:
            results = TypeAdapter(tuple[TestResult, ...]).validate_json(recorded)
        except ValidationError:
            return cls(results=(), log=log, problem=f"the tests did not finish ({status})")
        return cls(results=results, log=log, problem=None if results else NO_TEST)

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


class Completed(Protocol):
    @property
    def output(self) -> str: ...

    @property
    def status(self) -> str: ...


class Content(Protocol):
    @property
    def text(self) -> str: ...


class Sandbox(Protocol):
    """The caller supplies a fresh one, with the outputs in it."""

    def run(self, command: str) -> Completed: ...

    def read(self, folder: str) -> Mapping[str, Content]: ...


@dataclass(frozen=True)
class Pytest:
    """Where a sandbox has an interpreter, the `RUNNER` folder, and pytest with Hypothesis."""

    python: str
    runner: str
    tools: str

    def command(self, tests: str, *options: str) -> str:
        script = f"{self.runner}/run_pytest.py"
        return shlex.join([self.python, "-I", script, self.tools, tests, f"{VERDICTS}/{_REPORT}", *options])

    def run(self, sandbox: Sandbox, tests: str, *options: str) -> Report:
        ran = sandbox.run(self.command(tests, *options))
        recorded = sandbox.read(VERDICTS).get(_REPORT)
        return Report.of(recorded.text if recorded else "", ran.output, ran.status)

    def run_mutants(
        self,
        open_sandbox: Callable[[Path], AbstractContextManager[Sandbox]],
        tests: str,
        mutations: Sequence[Mapping[str, bytes | None]],
        options: Sequence[str] = (),
        seconds: float = MUTANT_SECONDS,
        scratch: Path | None = None,
    ) -> list[Report]:
        """For each mutation, the report that a fresh sandbox would give. No two empty ones share a hash seed.

        A mutation gives new contents by absolute path in the sandbox, or None to remove a file.
        `open_sandbox(folder)` gives a fresh sandbox with the outputs and the suite in it, and `folder`,
        which is made in `scratch`, at `MUTANTS`. `seconds` limits each run.
        """
        for path in chain(*mutations):
            if not path.startswith("/") or ".." in PurePosixPath(path).parts:
                raise ValueError(f"{path!r} is not an absolute path in the sandbox")
        reports: list[Report] = []
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            for number, mutation in enumerate(mutations):
                Path(folder, f"{number:09}").write_bytes(pickle.dumps(dict(mutation)))
            server = [self.python, "-I", f"{self.runner}/run_mutants.py", self.python, self.tools, tests]
            quick = ["--collect-once"] if STOP_AT_A_FAILURE in options and all(mutations) else []
            while len(reports) < len(mutations):
                command = [*server, MUTANTS, _RUNS, str(len(reports)), str(seconds), *options, *quick]
                with open_sandbox(Path(folder)) as sandbox:
                    reports += _serve(sandbox, shlex.join(command), may_give_none=bool(quick))
                quick = []
        return reports


def _serve(sandbox: Sandbox, command: str, may_give_none: bool) -> list[Report]:
    """The sandbox's limits count against a run only if it had them to itself."""
    ran = sandbox.run(command)
    try:
        runs = TypeAdapter(list[tuple[str, str, str]]).validate_json(sandbox.read(_RUNS)["runs.json"].text)
    except (KeyError, ValidationError):
        runs = []
    return [Report.of(*run) for run in runs or ([] if may_give_none else [("", ran.output, ran.status)])]
