"""The oracle: the only code that opens a task's hidden tests. All that leaves it is a receipt."""

import re
import secrets
from pathlib import Path

from coevo.engine.bench import Bench
from coevo.errors import InputError, UnavailableError
from coevo.files import File, digest_tree, read_tree, write_atomically
from coevo.requirements import RequirementError
from coevo.runs.folder import load, save
from coevo.sandbox.base import MIB, TransferError
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.unconfined import SANDBOX_PATH
from coevo.task.model import Task
from coevo_verifiers import oracle
from coevo_verifiers.box import TESTS
from coevo_verifiers.oracle import SCRIPT, Judgement, OracleError
from coevo_verifiers.receipt import Receipt


class Oracle:
    def __init__(self, task: Task, bench: Bench, records: Path, unconfined: bool) -> None:
        """`records` gets the key, and each judgement with its log and partial score."""
        assert task.hidden_tests is not None
        self._task = task
        self._tests = task.hidden_tests
        self._bench = bench
        self._records = records
        self._files = dict(read_tree(self._tests.folder))
        if self._tests.scripted:  # bash cannot read a script that was saved on Windows
            self._files[SCRIPT] = File(self._files[SCRIPT].text.replace("\r\n", "\n").encode(), True)
        if unconfined and (named := [name for name, f in self._files.items() if SANDBOX_PATH.search(f.text)]):
            raise InputError(
                f"{self._tests.folder / named[0]}: names paths that exist only in a sandbox, "
                "so it cannot run with --sandbox none."
            )
        try:
            self._packages = bench.workshop.python.install(self._tests.requirements)
        except RequirementError as error:
            raise InputError(f"{self._tests.folder / 'requirements.txt'}: {error}") from error

    def try_untouched(self) -> None:
        """Before any model is paid, show that the hidden tests run, and that they ask for something."""
        record = self._records / "untouched.json"
        if record.exists():
            return
        judgement = self._judge(None)
        if judgement.reward is None:
            # A script may have failed for want of a network. Plain test files can only be faulty.
            error = UnavailableError if self._tests.scripted else InputError
            raise error(f"{self._tests.folder}: the hidden tests cannot run.\n{judgement.log[-2000:]}")
        if judgement.passed:
            raise InputError(
                f"{self._tests.folder}: the hidden tests pass with no work done, so they check nothing."
            )
        save(record, judgement)

    def consult(self, round_number: int, skill: str, result: Snapshot) -> Receipt:
        """A round that is on record is not run again."""
        record = self._records / f"round-{round_number}.json"
        if not record.exists():
            try:
                save(record, oracle.settle(lambda: self._judge(result), lambda: self._judge(None)))
            except OracleError as error:
                raise UnavailableError(
                    f"{self._tests.folder}: the hidden tests can no longer run. No round was spent.\n"
                    f"{str(error)[-2000:]}"
                ) from error
        passed = load(record, Judgement).passed
        return Receipt.issue(self._key(), skill=skill, oracle=digest_tree(self._files), passed=passed)

    def _judge(self, result: Snapshot | None) -> Judgement:
        script = self._files[SCRIPT].text if self._tests.scripted else ""
        try:
            with self._bench.judging(
                result,
                self._packages,
                network=self._task.config.environment.allow_internet,
                imports_from_workdir=bool(re.search(r"python[\d.]* +-[mc]?\s", script)),
                output_bytes=MIB,
            ) as sandbox:
                sandbox.write(TESTS, self._files)
                if self._tests.scripted:
                    return oracle.run_script(sandbox)
                return oracle.run_pytest_files(sandbox, self._bench.workshop.pytest, self._task.instruction)
        except TransferError as error:
            return Judgement(reward=None, log=str(error))

    def _key(self) -> bytes:
        file = self._records / "key"
        if not file.exists():
            write_atomically(file, secrets.token_hex(32))
        return bytes.fromhex(file.read_text())
