"""The oracle: the only code that opens a task's hidden tests. All that the loop gets of it is a receipt."""

import posixpath
import re
from dataclasses import replace
from statistics import fmean
from typing import Any

from coevo.errors import InputError, UnavailableError
from coevo.files import MIB, digest, digest_tree
from coevo.harness.case import Files, put
from coevo.harness.harness import Harness
from coevo.harness.rollout import Rollout
from coevo.harness.steps import results_by_step
from coevo.pip_requirements import requirement_errors
from coevo.sandbox.base import Sandbox
from coevo.sandbox.environment import is_root
from coevo.sandbox.sandboxes import IMAGES_USER
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.sandbox.unconfined import SANDBOX_PATH
from coevo.store import load, temporary_folder
from coevo.task.model import HiddenTests, Step
from coevo.task.sandbox_setup import authors_network
from coevo_verifiers import oracle
from coevo_verifiers.oracle import SCRIPT, SEAL_FILE, OracleError, OracleResult
from coevo_verifiers.seal import Seal
from coevo_verifiers.suite import TESTS, VERDICTS, Report, TestResult


class OracleGrader:
    def __init__(self, harness: Harness) -> None:
        task = harness.task
        assert task.hidden_tests is not None
        self._harness, self._tests = harness, task.hidden_tests
        self._steps = task.steps_for(task.instruction)
        earlier = [_TestRun(harness, step.tests, step) for step in self._steps[:-1] if step.tests]
        self._runs = [*earlier, _TestRun(harness, self._tests, self._steps[-1] if self._steps else None)]
        digests = [digest_tree(run.files) for run in self._runs]
        self.digest = digest(*digests) if earlier else digests[0]

    def on_untouched(self) -> OracleResult:
        """Raises unless the hidden tests run, and ask for something."""
        verdict, folder = self._judge(None), self._tests.folder
        if verdict.reward is None:
            # A script may have failed for want of a network. Plain test files can only be faulty.
            error = UnavailableError if self._tests.scripted else InputError
            raise error(f"{folder}: the hidden tests cannot run.\n{verdict.log[-2000:]}")
        if verdict.passed:
            fault = (
                f"the hidden tests pass with no work done, so they check nothing (reward {verdict.reward:g})"
            )
            raise InputError(f"{folder}: {fault}.")
        return verdict

    def grade(self, rollout: Rollout) -> Report:
        """The report holds one bit, and the log of the hidden tests, which is for no role."""
        verdict = self.score(rollout)
        result = TestResult(name="hidden tests", status="passed" if verdict.passed else "failed")
        return Report(results=(result,), log=verdict.log)

    def score(self, rollout: Rollout) -> OracleResult:
        if crash := rollout.error:
            return OracleResult(reward=0, log=f"{crash.output}\n[{crash.status}]")
        return self.verdict(rollout.snapshot)

    def verdict(self, result: Snapshot, mutation: Files | None = None) -> OracleResult:
        try:
            return oracle.with_control(lambda: self._judge(result, mutation), lambda: self._judge(None))
        except OracleError as error:
            message = f"{self._tests.folder}: the hidden tests cannot run. No round was spent."
            raise UnavailableError(f"{message}\n{str(error)[-2000:]}") from error

    def _judge(self, result: Snapshot | None, mutation: Files | None = None) -> OracleResult:
        threshold = self._harness.settings.pass_threshold
        run = self._by_steps if len(self._runs) > 1 else self._runs[0].on
        return run(result, mutation).model_copy(update={"threshold": threshold})

    def _by_steps(self, result: Snapshot | None, mutation: Files | None) -> OracleResult:
        """The tests of each see the work as it was after that step, and leave nothing behind for the next."""
        rewards, logs = [], []
        with temporary_folder(self._harness.scratch) as folder:
            results = results_by_step(self._steps, result, folder) if result else [None] * len(self._runs)
            for step, run, made in zip(self._steps, self._runs, results, strict=True):
                verdict = run.on(made, mutation if run is self._runs[-1] else None)
                if verdict.reward is None:
                    return verdict.model_copy(update={"log": f"Step {step.name}:\n{verdict.log}"})
                rewards.append(verdict.reward)
                logs.append(f"Step {step.name}, with a reward of {verdict.reward:g}:\n{verdict.log}")
                if verdict.reward < (step.config.min_reward or 0):
                    break
        is_mean = self._harness.task.config.multi_step_reward_strategy == "mean"
        return OracleResult(reward=fmean(rewards) if is_mean else rewards[-1], log="\n".join(logs))


class _TestRun:
    """The hidden tests of a task, or of one of its steps."""

    def __init__(self, harness: Harness, tests: HiddenTests, step: Step | None) -> None:
        self._harness, self._task, self._tests = harness, harness.task, tests
        self.files = tests.files()
        named = [name for name, file in self.files.items() if SANDBOX_PATH.search(file.text)]
        if named and harness.settings.sandbox == "none":
            fault = "names paths that exist only in a sandbox, so it cannot run with --sandbox none"
            raise InputError(f"{tests.folder / named[0]}: {fault}.")
        sealed = tests.overlay if tests.overlay and (tests.overlay / SEAL_FILE).exists() else tests.folder
        self._seal = load(sealed / SEAL_FILE, Seal) if SEAL_FILE in self.files else None
        config, variables = harness.task.config, harness.task.variables
        own = step.config.verifier if step else config.verifier
        seconds = own.timeout_sec or config.verifier.timeout_sec
        with requirement_errors(tests.folder / "requirements.txt"):
            self._options: dict[str, Any] = {
                "packages": harness.sandboxes.python.install(tests.requirements),
                "network": authors_network(config.network_of(own, config.verifier), harness.settings),
                "env": {**variables.verifier, **(variables.steps[step.name] if step else {})},
                "limits": replace(harness.test_limits, seconds=seconds, output_bytes=MIB),
                "user": own.user or config.verifier.user or IMAGES_USER,
            }

    def on(self, result: Snapshot | None, mutation: Files | None) -> OracleResult:
        script = self.files[SCRIPT].text if self._tests.scripted else ""
        # A module that the work removed is its own to answer for.
        removed = [f"{c.path}/" for c in result.changes() if c.kind == "deleted"] if result else []
        asked = "\n".join([self._task.instruction, *removed])
        try:
            imports_from_workdir = bool(re.search(r"python[\d.]* +-[mc]?\s", script))
            with self._harness.grading(result, imports_from_workdir, **self._options) as sandbox:
                put(sandbox, mutation or {})
                if self._seal:
                    return self._compare(sandbox, self._seal)
                for place in {TESTS, self._tests.place}:
                    sandbox.write(place, self.files)
                if not is_root(sandbox.user):
                    sandbox.make_folders(VERDICTS)
                if self._tests.scripted:
                    return oracle.run_script(sandbox, self._tests.place, asked, self.files)
                return oracle.run_pytest_files(sandbox, self._harness.sandboxes.pytest, asked, self.files)
        except TransferError as error:
            return OracleResult(reward=None, log=str(error))

    def _compare(self, sandbox: Sandbox, seal: Seal) -> OracleResult:
        workdir = self._harness.sandboxes.workdir
        found = {path: sandbox.read_file(posixpath.join(workdir, path)) for path in seal.files}
        reward = seal.score({path: data for path, data in found.items() if data is not None})
        return OracleResult(reward=reward, log=f"{reward:.0%} of the sealed files match.")
