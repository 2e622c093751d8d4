"""An agent's try at a task with a skill from the bank, and the verdict on it."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from coevo.agent.loop import Agent
from coevo.agent.trajectory import Trajectory
from coevo.agent.workspace import Workspace
from coevo.bank.version import Version
from coevo.engine.driver import open_model
from coevo.harness.harness import Harness
from coevo.harness.oracle import Oracle
from coevo.harness.recheck import failures
from coevo.models.client import Client
from coevo.models.journal import Journal
from coevo.models.reply import Cursor
from coevo.requirements import RequirementError
from coevo.roles import solver
from coevo.roles.setup import RoleSetup
from coevo.runs.folder import TRAJECTORY, RunFolder
from coevo.runs.records import Outcome
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.settings import Settings
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.installed import Installed
from coevo.store import replace_folder, write_atomically
from coevo.task.model import Task
from coevo.task.sandboxes import sandboxes_for
from coevo_verifiers.suite import OTHER_INPUTS, OUTPUTS_ONLY


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome | Literal["unchecked"]
    reason: str
    """Of hidden tests it tells one bit, so a role may read it."""
    note: str = ""
    oracle_calls: int = 0

    @property
    def passed(self) -> bool:
        return self.outcome != "failed"


class Attempt:
    def __init__(self, task: Task, settings: Settings, folder: RunFolder) -> None:
        """`settings` are settled."""
        self._task = task = task.given(settings.secrets)
        self._settings, self._folder = settings, folder
        self._journal = Journal(folder.journal, folder.transcripts)
        self._harness = Harness(sandboxes_for(task, settings, folder.scratch, private=folder.path), task)
        self._oracle = Oracle(task, self._harness, settings.sandbox == "none") if task.hidden_tests else None
        if self._oracle:
            self._oracle.on_untouched()

    def choose(self, descriptions: dict[str, str]) -> str | None:
        return solver.choose(self._agent, descriptions)

    def use(self, version: Version, memory: list[str]) -> Verdict:
        """Its outputs are left in the folder."""
        is_old = self._agent.client.format == 1
        skill = Installed(version.candidate(), self._folder.scratch / "skill", for_old_replies=is_old)
        replace_folder(skill.folder, version.files)
        try:
            with self._harness.with_skill(skill) as sandbox:
                workspace, text = (
                    Workspace(sandbox, self._harness.sandboxes.workdir),
                    version.files[SKILL_FILE].text,
                )
                account = solver.use(self._agent, workspace, skill.path, text, memory)
                result = sandbox.snapshot(self._folder.scratch / "result.tar")
        except (RequirementError, TransferError) as error:
            return Verdict("failed", str(error))
        replace_folder(self._folder.outputs, {})
        result.copy_files(self._folder.outputs)
        trajectory = Trajectory.of(
            self._journal.conversations()[0], self._folder.path.name, self._agent.last_seen
        )
        write_atomically(self._folder.path / TRAJECTORY, trajectory.as_json())
        if account.problem:
            return Verdict("failed", f"the agent says: {account.problem}", account.note)
        return self._judged(version, result, account.note)

    def _judged(self, version: Version, result: Snapshot, note: str) -> Verdict:
        """The note of an agent that is wrong about its success is dropped."""
        # A suite is written for other inputs of its job, and says nothing of another job.
        suites = [case.suite for case in version.regressions.values() if case.is_for(self._task.instruction)][
            -1:
        ]
        reports = [self._harness.check(suite, result, OUTPUTS_ONLY, OTHER_INPUTS) for suite in suites]
        if found := [line for report in reports if report.results for line in failures(report)]:
            return Verdict("failed", "the outputs fail the skill's suite:\n" + "\n".join(found))
        if self._oracle and self._oracle.verdict(result).passed:
            return Verdict("verified", "the task's hidden tests passed", note, oracle_calls=1)
        if self._oracle:
            return Verdict("failed", "the task's hidden tests rejected the outputs", oracle_calls=1)
        if any(report.passed for report in reports):
            return Verdict("surrogate-only", "the outputs pass the skill's suite", note)
        return Verdict("unchecked", "the agent says that the job is done, and no tests apply to it", note)

    @cached_property
    def _agent(self) -> Agent:
        settings, sandboxes, halt = self._settings, self._harness.sandboxes, threading.Event()
        client = Client(open_model(settings, halt), self._journal, settings, halt)
        setup = RoleSetup(
            self._task.instruction,
            background={},
            sandboxes=sandboxes,
            client=client,
            max_turns=settings.max_turns,
            secrets=settings.secrets,
        )
        with sandboxes.open() as sandbox:
            return setup.fresh_agent(Cursor(role="fresh_agent"), sandbox)
