"""The test harness: running a candidate and judging its result, each in a sandbox of its own."""

import posixpath
import re
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

from coevo.files import MIB, File, Tree, digest, digest_tree, spread
from coevo.harness.skill_socket import SkillSocket
from coevo.requirements import declared
from coevo.sandbox.base import HOST_SOCKET, Answer, Completed, Sandbox
from coevo.sandbox.sandboxes import Sandboxes
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.installed import Installed
from coevo.store import write_atomically
from coevo.task.model import Task
from coevo_verifiers import mutation
from coevo_verifiers.box import SUITE, TESTS, VERIFIER
from coevo_verifiers.guard import Change, Toolchain, withheld
from coevo_verifiers.suite import ORIGINALS, OTHER_INPUTS, OUTPUTS_ONLY, Report

_LITTER = re.compile(r"/(\.[^/]+|__pycache__|site-packages|node_modules)/")
_KEEP_ORIGINALS = f"""keep() {{
    for file; do
        [ -e "$file" ] && mkdir -p {ORIGINALS}"${{file%/*}}" && cp -pR "$file" {ORIGINALS}"$file"
    done
}}; keep"""
# An output that is a link to the expected answer would always match it.
_DROP_LINKS_TO_TESTS = f"""drop() {{
    for link; do case $(readlink -m "$link")/ in {TESTS}/*|{VERIFIER}/*|{SUITE}/*) rm "$link";; esac; done
}}; drop"""
# `compgen -c` gives no more, and looks at each file to do it.
_LIST_PROGRAMS = 'echo "$PATH"; compgen -bk -A function; IFS=:; ls -A $PATH 2>/dev/null'
_PROPERTY_SECONDS = 120
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/cache/", "/run/")
_MAX_RETURNED_BYTES = 256 * MIB
MAX_OUTPUT_FILES = 200
MAX_OUTPUT_BYTES = 64 * MIB

Files = Mapping[str, bytes | None]
"""Contents by absolute path in a sandbox. None stands for a file or folder that is to be absent."""


def put(sandbox: Sandbox, files: Files) -> None:
    sandbox.remove(path for path, data in files.items() if data is None)
    if written := {path: File(data) for path, data in files.items() if data is not None}:
        sandbox.write("/", written)


class Harness:
    def __init__(self, sandboxes: Sandboxes, task: Task) -> None:
        self.sandboxes = sandboxes
        self._instruction = task.instruction
        self._test_limits = replace(sandboxes.limits, seconds=task.config.verifier.timeout_sec)
        self._slowest_check = 0.0
        self._began = time.time()
        self._steady: dict[str, Report] = {}

    def with_skill(
        self, skill: Installed, env: Mapping[str, str] | None = None
    ) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox in which the skill is installed, read-only, with its packages."""
        packages = self.sandboxes.python.install(skill.candidate.requirements)
        mounts, env = {skill.path: skill.folder}, {**skill.environment, **(env or {})}
        return self.sandboxes.open(packages=packages, mounts=mounts, env=env)

    def try_command(
        self,
        skill: Installed,
        archive: Path,
        inputs: Files | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Completed | None:
        """Run the candidate's command, and store its snapshot at `archive`. Gives the failure, if any."""
        with self.with_skill(skill, env=env) as sandbox:
            put(sandbox, inputs or {})
            made = self.result_of(sandbox.run(skill.command_line), sandbox, archive)
        return made if isinstance(made, Completed) else None

    def result_of(self, ran: Completed, sandbox: Sandbox, archive: Path) -> Snapshot | Completed:
        try:
            if ran.ok:
                sandbox.snapshot(archive)
        except TransferError as error:
            ran = Completed(1, f"{ran.output}\nIts result cannot be kept: {error}.")
        write_atomically(archive.with_suffix(".log"), f"{ran.output}\n[{ran.status}]\n")
        return Snapshot(archive) if ran.ok else ran

    def run_on(self, skill: Installed, inputs: Files) -> Files | Completed:
        """What the command changes when these inputs are changed, or its failure."""
        changes = [Change(path, "modified") for path in inputs]
        if held := withheld(changes, self._toolchain):  # they would run beside the skill, and could read it
            raise TransferError(f"{min(held)} is not an input")
        with self.sandboxes.scratch() as scratch:
            if crash := self.try_command(skill, archive := Path(scratch, "result.tar"), inputs):
                return crash
            result = Snapshot(archive)
            unseen, gone = self._unseen(result), [c.path for c in result.changes() if c.kind == "deleted"]
            sizes = {path: size for path, size in result.sizes().items() if path not in unseen}
            if sum(sizes.values()) > _MAX_RETURNED_BYTES:
                raise TransferError(f"the outputs for them are over {_MAX_RETURNED_BYTES // MIB} MiB")
            return {**dict.fromkeys(gone), **result.read(sizes)}

    def changes(self, result: Snapshot) -> list[Change]:
        """All that the work changed, but for litter and what the tester may not see."""

        def is_litter(path: str) -> bool:
            found = _LITTER.search(path.removeprefix(self.sandboxes.workdir.rstrip("/")))
            is_temporary = path.startswith(_TEMPORARY) and not path.startswith(f"{self.sandboxes.workdir}/")
            return found[1] not in self._instruction if found else is_temporary and not self._is_named(path)

        unseen = self._unseen(result)
        return [
            change for change in result.changes() if not (change.path in unseen or is_litter(change.path))
        ]

    def outputs(self, result: Snapshot, first: Container[str] = ()) -> dict[str, bytes]:
        """The files that the work made or changed: a sample of many, and the beginning of a huge one."""
        sizes = result.sizes()
        paths = sorted(change.path for change in self.changes(result) if change.path in sizes)
        wanted = spread([path for path in paths if path in first or self._is_named(path)], MAX_OUTPUT_FILES)
        others = sorted({*paths} - {*wanted})
        kept = {*wanted, *spread(others, MAX_OUTPUT_FILES - len(wanted))}
        ordered = sorted(sizes[path] for path in kept)
        whole = [
            size
            for size, total in zip(ordered, accumulate(ordered), strict=True)
            if total <= MAX_OUTPUT_BYTES
        ]
        return result.read(kept, room=max(whole, default=0))

    def named(self, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
        return {path: data for path, data in outputs.items() if self._is_named(path)}

    def main(self, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
        """Those that the instruction names, as against logs and the like. If it names none, all."""
        return self.named(outputs) or dict(outputs)

    def _is_named(self, path: str) -> bool:
        return posixpath.basename(path) in self._instruction

    def check(
        self, suite: Tree, result: Snapshot | None, *options: str, skill: Installed | None = None
    ) -> Report:
        """The suite's report on a result or, given None, on the untouched inputs."""
        runs_skill = any(b"run_skill" in file.data for file in suite.values())
        outputs_only = options == (OUTPUTS_ONLY,) or not (options or runs_skill)
        if result and outputs_only and (known := self._steady.get(self._question(suite, result))):
            return known
        if skill is None or not runs_skill:
            return self._run_suite(suite, result, options)
        if skill.candidate.card.command is None:
            return self._run_suite(suite, result, (*options, OUTPUTS_ONLY))
        added = [change.path for change in result.changes() if change.kind == "added"] if result else []
        server = SkillSocket(self.sandboxes.workdir, added, partial(self.run_on, skill))
        seconds = min(_PROPERTY_SECONDS, self._test_limits.seconds / 3)
        options += (f"--skill-socket={HOST_SOCKET}", f"--skill-seconds={seconds}")
        report = self._run_suite(suite, result, options, server.answer)
        if server.error:  # a failure of the machine is no verdict on the skill
            raise server.error
        return report.model_copy(update={"skill_log": server.last_failure})

    def check_example(self, suite: Tree, inputs: Files, expected: Files) -> Report:
        with self._holding(suite, None) as sandbox:
            put(sandbox, inputs)
            sandbox.run_on(_KEEP_ORIGINALS, expected)
            put(sandbox, expected)
            return self.sandboxes.pytest.run(sandbox, SUITE, OUTPUTS_ONLY, OTHER_INPUTS)

    def check_repeatedly(
        self, suite: Tree, result: Snapshot, times: int, then: Sequence[Files]
    ) -> list[Report]:
        """Reports on the result as it is, and then damaged. A pass that held each time is not asked again."""
        started = time.monotonic()
        reports = self.check_damaged(suite, result, [*[{}] * times, *then])
        if all(report.passed and report.results == reports[0].results for report in reports[:times]):
            self._slowest_check = max(self._slowest_check, (time.monotonic() - started) / times)
            self._steady[self._question(suite, result)] = reports[0]
        return reports

    def check_damaged(
        self, suite: Tree, result: Snapshot, damages: Sequence[Files], stop_at_first: bool = False
    ) -> list[Report]:
        """A report for each damage to the result, from the tests that do not run the skill."""

        def open_box(folder: Path) -> AbstractContextManager[Sandbox]:
            return self._holding(suite, result, {mutation.MOUNT: folder})

        # Damaged code may loop for ever. Undamaged outputs get all the time that the task allows.
        seconds = (
            max(mutation.RUN_SECONDS, 5 * self._slowest_check) if all(damages) else self._test_limits.seconds
        )
        try:
            with self.sandboxes.scratch() as scratch:
                return mutation.try_mutants(
                    open_box,
                    self.sandboxes.pytest,
                    SUITE,
                    damages,
                    [OUTPUTS_ONLY],
                    stop_at_first,
                    seconds,
                    Path(scratch),
                )
        except TransferError as error:
            return [_untestable(error)] * len(damages)

    @contextmanager
    def judging(
        self,
        result: Snapshot | None,
        packages: Path,
        *,
        mounts: Mapping[str, Path] | None = None,
        network: bool | None = None,
        env: Mapping[str, str] | None = None,
        imports_from_workdir: bool = False,
        output_bytes: int | None = None,
        answer: Answer | None = None,
    ) -> Iterator[Sandbox]:
        """A fresh sandbox that holds a result, less whatever in it could steer a judge."""
        output_bytes = output_bytes or self._test_limits.output_bytes
        limits = replace(self._test_limits, output_bytes=output_bytes)
        with self.sandboxes.open(
            packages=packages,
            mounts=mounts,
            for_tests=True,
            limits=limits,
            network=network,
            env=env,
            answer=answer,
        ) as sandbox:
            if result:
                self._lay_out(sandbox, result, self.withheld(result, imports_from_workdir))
            yield sandbox

    def show(self, sandbox: Sandbox, result: Snapshot) -> None:
        """Put a result before the tester or the referee."""
        self._lay_out(sandbox, result, self._unseen(result))

    def withheld(self, result: Snapshot, imports_from_workdir: bool = False) -> frozenset[str]:
        import_path = (self.sandboxes.workdir,) if imports_from_workdir else ()
        return withheld(result.changes(), replace(self._toolchain, import_path=import_path))

    def _unseen(self, result: Snapshot) -> frozenset[str]:
        """What is withheld from judges, and any copy that the result holds of the skill's folder."""
        changes = result.changes()
        copies = [posixpath.dirname(c.path) for c in changes if c.path.endswith(f"/{SKILL_FILE}")]
        added = {change.path for change in changes if change.kind == "added"}
        hidden = tuple(f"{folder}/" if folder in added else f"{folder}/{SKILL_FILE}" for folder in copies)
        return self.withheld(result) | {path for path in added if path.startswith(hidden)}

    def _question(self, suite: Tree, result: Snapshot) -> str:
        """The same for results that differ only in when they were made."""
        stamps = result.stamps_outside(self._began, time.time())
        return digest(digest_tree(suite), result.digest(), str(stamps))

    def _run_suite(
        self, suite: Tree, result: Snapshot | None, options: Sequence[str], answer: Answer | None = None
    ) -> Report:
        try:
            with self._holding(suite, result, answer=answer) as sandbox:
                started = time.monotonic()
                report = self.sandboxes.pytest.run(sandbox, SUITE, *options)
                self._slowest_check = max(self._slowest_check, time.monotonic() - started)
                return report
        except TransferError as error:
            return _untestable(error)

    @contextmanager
    def _holding(
        self,
        suite: Tree,
        result: Snapshot | None,
        mounts: Mapping[str, Path] | None = None,
        answer: Answer | None = None,
    ) -> Iterator[Sandbox]:
        packages = self.sandboxes.python.install(declared(suite))
        with self.judging(result, packages, mounts=mounts, answer=answer) as sandbox:
            sandbox.write(SUITE, suite)
            yield sandbox

    def _lay_out(self, sandbox: Sandbox, result: Snapshot, without: frozenset[str]) -> None:
        changes = [change for change in result.changes() if change.path not in without]
        sandbox.run_on(_KEEP_ORIGINALS, (c.path for c in changes if c.kind != "added" and not c.is_folder))
        sandbox.restore(result, without)
        sandbox.run_on(_DROP_LINKS_TO_TESTS, (change.path for change in changes if change.is_link))

    @cached_property
    def _toolchain(self) -> Toolchain:
        with self.sandboxes.open(limits=replace(self._test_limits, output_bytes=4 * MIB)) as sandbox:
            path, *programs = sandbox.run(_LIST_PROGRAMS).output.splitlines()
        return Toolchain(
            path=[posixpath.normpath(folder) for folder in path.split(":")], programs=frozenset(programs)
        )


def _untestable(error: TransferError) -> Report:
    return Report(results=(), log="", problem=f"the result could not be tested ({error})")
