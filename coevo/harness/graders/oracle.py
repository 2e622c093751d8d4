"""The oracle: the only code that opens a task's hidden tests. All that the loop gets of it is a receipt."""

import posixpath
import re
from dataclasses import replace

from coevo.errors import InputError, UnavailableError
from coevo.files import MIB, digest_tree
from coevo.harness.case import Files, put
from coevo.harness.harness import Harness
from coevo.harness.rollout import Rollout
from coevo.pip_requirements import requirement_errors
from coevo.sandbox.base import Sandbox
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.sandbox.unconfined import SANDBOX_PATH
from coevo.store import load
from coevo_verifiers import oracle
from coevo_verifiers.oracle import SCRIPT, SEAL_FILE, OracleError, OracleResult
from coevo_verifiers.seal import Seal
from coevo_verifiers.suite import TESTS, Report, TestResult


class OracleGrader:
    def __init__(self, harness: Harness) -> None:
        self._task = task = harness.task
        assert task.hidden_tests is not None
        self._tests = tests = task.hidden_tests
        self._harness = harness
        self._files = tests.files()
        self.digest = digest_tree(self._files)
        named = [name for name, file in self._files.items() if SANDBOX_PATH.search(file.text)]
        if named and harness.settings.sandbox == "none":
            fault = "names paths that exist only in a sandbox, so it cannot run with --sandbox none"
            raise InputError(f"{tests.folder / named[0]}: {fault}.")
        sealed = tests.overlay if tests.overlay and (tests.overlay / SEAL_FILE).exists() else tests.folder
        self._seal = load(sealed / SEAL_FILE, Seal) if SEAL_FILE in self._files else None
        with requirement_errors(tests.folder / "requirements.txt"):
            self._packages = harness.sandboxes.python.install(tests.requirements)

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
        return self._run_tests(result, mutation).model_copy(update={"threshold": threshold})

    def _run_tests(self, result: Snapshot | None, mutation: Files | None) -> OracleResult:
        script = self._files[SCRIPT].text if self._tests.scripted else ""
        # A module that the work removed is its own to answer for.
        removed = [f"{c.path}/" for c in result.changes() if c.kind == "deleted"] if result else []
        asked = "\n".join([self._task.instruction, *removed])
        try:
            with self._harness.grading(
                result,
                packages=self._packages,
                network=self._task.tests_have_network,
                env=self._task.variables.verifier,
                imports_from_workdir=bool(re.search(r"python[\d.]* +-[mc]?\s", script)),
                limits=replace(self._harness.test_limits, output_bytes=MIB),
            ) as sandbox:
                put(sandbox, mutation or {})
                if self._seal:
                    return self._compare(sandbox, self._seal)
                for place in {TESTS, self._tests.place}:
                    sandbox.write(place, self._files)
                if self._tests.scripted:
                    return oracle.run_script(sandbox, self._tests.place, asked, self._files)
                return oracle.run_pytest_files(sandbox, self._harness.sandboxes.pytest, asked, self._files)
        except TransferError as error:
            return OracleResult(reward=None, log=str(error))

    def _compare(self, sandbox: Sandbox, seal: Seal) -> OracleResult:
        workdir = self._harness.sandboxes.workdir
        found = {path: sandbox.read_file(posixpath.join(workdir, path)) for path in seal.files}
        reward = seal.score({path: data for path, data in found.items() if data is not None})
        return OracleResult(reward=reward, log=f"{reward:.0%} of the sealed files match.")
