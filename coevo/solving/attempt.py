"""An agent's try at a task with a skill from the bank, and the verdict on it."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from coevo.agent.atif import Trajectory
from coevo.agent.desk import Desk
from coevo.agent.loop import Agent
from coevo.bank.version import Version
from coevo.engine.bench import Bench
from coevo.engine.driver import open_model
from coevo.engine.oracle import Oracle
from coevo.engine.recheck import failures
from coevo.evaluation.folder import TRAJECTORY
from coevo.files import write_atomically
from coevo.models.gateway import Gateway
from coevo.models.journal import Journal
from coevo.models.reply import Place
from coevo.requirements import RequirementError
from coevo.roles import solver
from coevo.roles.stage import Stage
from coevo.runs.folder import RunFolder, replace_folder
from coevo.runs.records import Outcome
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.settings import Settings
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.installed import Installed
from coevo.task.model import Task
from coevo.task.workshop import open_workshop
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
        self._bench = Bench(open_workshop(task, settings, folder.scratch, private=folder.path), task)
        self._oracle = Oracle(task, self._bench, settings.sandbox == "none") if task.hidden_tests else None
        if self._oracle:
            self._oracle.on_untouched()

    def choose(self, descriptions: dict[str, str]) -> str | None:
        return solver.choose(self._agent, descriptions)

    def use(self, version: Version, memory: list[str]) -> Verdict:
        """Its outputs are left in the folder."""
        is_old = self._agent.gateway.format == 1
        skill = Installed(version.candidate(), self._folder.scratch / "skill", for_old_replies=is_old)
        replace_folder(skill.folder, version.files)
        try:
            with self._bench.with_skill(skill) as sandbox:
                desk, text = Desk(sandbox, self._bench.workshop.workdir), version.files[SKILL_FILE].text
                account = solver.use(self._agent, desk, skill.path, text, memory)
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
        suites = [case.suite for case in version.cases.values() if case.is_for(self._task.instruction)][-1:]
        reports = [self._bench.check(suite, result, OUTPUTS_ONLY, OTHER_INPUTS) for suite in suites]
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
        settings, workshop, halt = self._settings, self._bench.workshop, threading.Event()
        gateway = Gateway(open_model(settings, halt), self._journal, settings, halt)
        stage = Stage(
            self._task.instruction,
            background={},
            workshop=workshop,
            gateway=gateway,
            max_turns=settings.max_turns,
            secrets=settings.secrets,
        )
        with workshop.open() as sandbox:
            return stage.fresh_agent(Place(role="fresh_agent"), sandbox)
