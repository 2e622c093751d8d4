"""The test bench: running a candidate and judging its result, each in a sandbox of its own."""

import posixpath
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from coevo.files import Tree, write_atomically
from coevo.requirements import declared
from coevo.sandbox.base import MIB, MOUNTS, Completed, Sandbox, TransferError
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.workshop import Workshop
from coevo.skill.candidate import SKILL_FILE, Candidate
from coevo_verifiers.box import SUITE, TESTS
from coevo_verifiers.guard import Toolchain, withheld
from coevo_verifiers.suite import ORIGINALS, Report

_KEEP_ORIGINALS = f"""keep() {{
    for file; do
        [ -e "$file" ] && mkdir -p {ORIGINALS}"${{file%/*}}" && cp -pR "$file" {ORIGINALS}"$file"
    done
}}; keep"""
# An output that is a link to the expected answer would always match it.
_DROP_LINKS_TO_TESTS = f"""drop() {{
    for link; do case $(readlink -m "$link")/ in {TESTS}/*|{SUITE}/*) rm "$link";; esac; done
}}; drop"""


def install_path(candidate: Candidate) -> str:
    """Not where the generator wrote the skill, so that a skill that depends on its place fails."""
    return f"{MOUNTS}/skills/{candidate.card.name}"


class Bench:
    def __init__(self, workshop: Workshop, test_seconds: float) -> None:
        self.workshop = workshop
        self._test_limits = replace(workshop.limits, seconds=test_seconds)

    def with_skill(self, candidate: Candidate, folder: Path) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox in which the skill at `folder` is installed, read-only, with its packages."""
        packages = self.workshop.python.install(candidate.requirements)
        return self.workshop.open(packages=packages, mounts={install_path(candidate): folder})

    def try_command(self, candidate: Candidate, folder: Path, archive: Path) -> Completed | None:
        """Run the candidate's command, and store its snapshot at `archive`. Gives the failure, if any."""
        assert candidate.card.command is not None
        with self.with_skill(candidate, folder) as sandbox:
            ran = sandbox.run(f"export SKILL_DIR={install_path(candidate)}; {candidate.card.command.line()}")
            try:
                if ran.ok:
                    sandbox.snapshot(archive)
            except TransferError as error:
                ran = Completed(1, f"{ran.output}\nIts result cannot be kept: {error}.")
        write_atomically(archive.with_suffix(".log"), f"{ran.output}\n[{ran.status}]\n")
        return None if ran.ok else ran

    def check(self, suite: Tree, result: Snapshot | None) -> Report:
        """The suite's report on a result or, given None, on the untouched inputs."""
        try:
            with self.judging(result, self.workshop.python.install(declared(suite))) as sandbox:
                sandbox.write(SUITE, suite)
                return self.workshop.pytest.run(sandbox, SUITE)
        except TransferError as error:
            return Report(results=(), log="", problem=f"the result could not be tested ({error})")

    @contextmanager
    def judging(
        self,
        result: Snapshot | None,
        packages: Path,
        *,
        network: bool | None = None,
        imports_from_workdir: bool = False,
        output_bytes: int | None = None,
    ) -> Iterator[Sandbox]:
        """A fresh sandbox that holds a result, less whatever in it could steer a judge."""
        limits = replace(self._test_limits, output_bytes=output_bytes or self._test_limits.output_bytes)
        with self.workshop.open(packages=packages, for_tests=True, limits=limits, network=network) as sandbox:
            if result:
                self._lay_out(sandbox, result, self.withheld(result, imports_from_workdir))
            yield sandbox

    def show(self, sandbox: Sandbox, result: Snapshot) -> None:
        """Put a result before the tester, less any copy that it holds of the skill's folder."""
        changes = result.changes()
        copies = [posixpath.dirname(c.path) for c in changes if c.path.endswith(f"/{SKILL_FILE}")]
        added = {change.path for change in changes if change.kind == "added"}
        hidden = tuple(f"{folder}/" if folder in added else f"{folder}/{SKILL_FILE}" for folder in copies)
        self._lay_out(sandbox, result, self.withheld(result) | {p for p in added if p.startswith(hidden)})

    def withheld(self, result: Snapshot, imports_from_workdir: bool = False) -> frozenset[str]:
        import_path = (self.workshop.workdir,) if imports_from_workdir else ()
        return withheld(result.changes(), replace(self._toolchain, import_path=import_path))

    def _lay_out(self, sandbox: Sandbox, result: Snapshot, without: frozenset[str]) -> None:
        changes = [change for change in result.changes() if change.path not in without]
        sandbox.run_on(_KEEP_ORIGINALS, (c.path for c in changes if c.kind != "added" and not c.is_folder))
        sandbox.restore(result, without)
        sandbox.run_on(_DROP_LINKS_TO_TESTS, (change.path for change in changes if change.is_link))

    @cached_property
    def _toolchain(self) -> Toolchain:
        with self.workshop.open(limits=replace(self._test_limits, output_bytes=4 * MIB)) as sandbox:
            path, *programs = sandbox.run('echo "$PATH"; compgen -c').output.splitlines()
        return Toolchain(
            path=[posixpath.normpath(folder) for folder in path.split(":")], programs=frozenset(programs)
        )
