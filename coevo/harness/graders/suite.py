"""Grading with a suite: the pytest files that the tester wrote."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

from coevo.files import File, Tree, digest, digest_tree
from coevo.harness.case import Files, put
from coevo.harness.graders.run_skill_server import RunSkillServer
from coevo.harness.harness import KEEP_ORIGINALS, Harness
from coevo.harness.rollout import Rollout
from coevo.pip_requirements import declared
from coevo.sandbox.base import HOST_SOCKET, Sandbox
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.skill.candidate import Installed
from coevo_verifiers.suite import MUTANT_SECONDS, MUTANTS, OTHER_INPUTS, OUTPUTS_ONLY, RETIRED, SUITE, Report

T = TypeVar("T")
_PROPERTY_SECONDS = 120


@dataclass(frozen=True)
class SuiteGrader:
    harness: Harness
    suite: Tree
    options: tuple[str, ...] = ()
    is_ahead: bool = False
    """Its results are kept for a grader that will ask for the same."""

    @property
    def runs_the_skill(self) -> bool:
        return OUTPUTS_ONLY not in self.options and any(
            b"run_skill" in file.data for file in self.suite.values()
        )

    def grade(self, rollout: Rollout) -> Report:
        """Tests that use `run_skill` run the skill's command, and are left out if it has none."""
        skill, result = rollout.skill, rollout.snapshot
        if not self.runs_the_skill:
            return self.check(result, *self.options)
        if not (skill and skill.candidate.card.command):
            return self.check(result, *self.options, OUTPUTS_ONLY)
        return self._once(partial(self._with_skill, skill, result), result, skill.candidate.digest)

    def _once(self, work: Callable[[], T], result: Snapshot, *what: str) -> T:
        key = digest(self._key(result), *self.options, *what)
        if self.is_ahead:
            self.harness.ahead[key] = work()
            return cast(T, self.harness.ahead[key])
        return cast(T, self.harness.ahead.pop(key)) if key in self.harness.ahead else work()

    def _with_skill(self, skill: Installed, result: Snapshot) -> Report:
        server = RunSkillServer(self.harness, skill, result)
        seconds = min(_PROPERTY_SECONDS, self.harness.test_limits.seconds / 3)
        socket = (f"--skill-socket={HOST_SOCKET}", f"--skill-seconds={seconds}")
        report = self.check(result, *self.options, *socket, answer=server.answer)
        if server.error:
            raise server.error
        return report.model_copy(update={"skill_log": server.last_failure})

    def check(self, result: Snapshot | None, *options: str, **sandbox_options: Any) -> Report:
        """The suite's report on a result or, given None, on the untouched inputs."""
        harness, may_be_known = self.harness, set(options) <= {OUTPUTS_ONLY}
        if result and may_be_known and (known := harness.steady_reports.get(self._key(result))):
            return known
        try:
            with self._sandbox(result, **sandbox_options) as sandbox:
                started = time.monotonic()
                report = harness.sandboxes.pytest.run(sandbox, SUITE, *options)
                harness.slowest_suite = max(harness.slowest_suite, time.monotonic() - started)
                return report
        except TransferError as error:
            return _untestable(error)

    def check_example(self, inputs: Files, expected: Files) -> Report:
        with self._sandbox(None) as sandbox:
            put(sandbox, inputs)
            sandbox.run_on(KEEP_ORIGINALS, expected)
            put(sandbox, expected)
            return self.harness.sandboxes.pytest.run(sandbox, SUITE, OUTPUTS_ONLY, OTHER_INPUTS)

    def check_repeatedly(self, result: Snapshot, times: int, then: Sequence[Files]) -> list[Report]:
        """Reports on the result as it is, and then mutated. A pass that held each time is not asked again."""
        return self._once(partial(self._repeatedly, result, times, then), result, repr((times, then)))

    def _repeatedly(self, result: Snapshot, times: int, then: Sequence[Files]) -> list[Report]:
        harness, started = self.harness, time.monotonic()
        reports = self.check_mutated(result, [*[{}] * times, *then])
        if all(report.passed and report.results == reports[0].results for report in reports[:times]):
            harness.vetting_seconds = (time.monotonic() - started) / times
            harness.slowest_suite = max(harness.slowest_suite, harness.vetting_seconds)
            harness.steady_reports[self._key(result)] = reports[0]
        return reports

    def check_mutated(self, result: Snapshot, changes: Sequence[Files], *options: str) -> list[Report]:
        """A report for each change to the result, from the tests that do not run the skill."""
        harness = self.harness
        # Mutated code may loop for ever. Outputs as they are get all the time that the task allows.
        limit = max(MUTANT_SECONDS, 5 * harness.slowest_suite)
        try:
            return harness.sandboxes.pytest.run_mutants(
                lambda folder: self._sandbox(result, mounts={MUTANTS: folder}),
                SUITE,
                changes,
                [OUTPUTS_ONLY, *options],
                limit if all(changes) else harness.test_limits.seconds,
                harness.scratch,
            )
        except TransferError as error:
            return [_untestable(error)] * len(changes)

    def _key(self, result: Snapshot) -> str:
        """The same for results that differ only in when they were made."""
        stamps = result.stamps_outside(self.harness.began, time.time())
        return digest(digest_tree(self.suite), result.digest(), str(stamps))

    @contextmanager
    def _sandbox(self, result: Snapshot | None, **options: Any) -> Iterator[Sandbox]:
        packages = self.harness.sandboxes.python.install(declared(self.suite))
        with self.harness.grading(result, packages=packages, **options) as sandbox:
            sandbox.write(SUITE, self.suite)
            yield sandbox


def retired_in(suite: Tree) -> dict[str, str]:
    return dict(json.loads(suite[RETIRED].text)) if RETIRED in suite else {}


def retire(suite: Tree, reasons: Mapping[str, str]) -> Tree:
    """The suite with these tests left in its files, but no longer run."""
    return {**suite, RETIRED: File(json.dumps({**retired_in(suite), **reasons}, indent=2).encode() + b"\n")}


def _untestable(error: TransferError) -> Report:
    return Report(results=(), log="", problem=f"the result could not be tested ({error})")
