"""An agent's try at a task with a skill from the bank, and the verdict on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from coevo.bank.version import Version
from coevo.harness.agents.model import ModelAgent
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.graders.regressions import failures
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.patch import write_patch
from coevo.harness.rollout import Rollout
from coevo.models.client import Client, require_models
from coevo.models.reply import Cursor
from coevo.pip_requirements import RequirementError
from coevo.roles import fresh_agent
from coevo.runs.folder import TRAJECTORY, RunFolder
from coevo.runs.records import Outcome
from coevo.settings import Settings
from coevo.skill.candidate import Installed
from coevo.store import replace_folder, write_atomically
from coevo.task.model import Task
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


class Reuse:
    def __init__(self, task: Task, settings: Settings, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self.notes: list[str] = []
        self._harness = Harness(task.given(settings.secrets), settings, scratch)
        self._oracle = OracleGrader(self._harness) if task.hidden_tests else None
        if self._oracle:
            self._oracle.on_untouched()
        require_models(settings, ["fresh_agent"])
        self._setup = self._harness.role_setup(Client(settings, folder, transcripts=folder / "transcripts"))
        with self._harness.sandboxes.open_for_files() as sandbox:
            self._chooser = self._setup.fresh_agent(Cursor(role="fresh_agent"), sandbox)

    def choose(self, descriptions: dict[str, str]) -> str | None:
        return fresh_agent.choose(self._chooser, descriptions)

    def use(self, version: Version, memory: list[str]) -> Verdict:
        """The conversation in which it was chosen goes on. Its outputs are left in the folder."""
        harness, outputs = self._harness, self._folder / "outputs"
        skill = Installed.write(version.candidate(), harness.scratch / "skill")
        agent = ModelAgent(self._setup, fresh_agent.use(skill, memory), self._chooser.cursor)
        try:
            rollout = harness.roll_out(agent, skill, harness.scratch / "result.tar")
        except RequirementError as error:
            return Verdict("failed", str(error))
        if rollout.error:
            return Verdict("failed", rollout.error.output.strip())
        replace_folder(outputs, {})
        rollout.snapshot.copy_files(outputs)
        self.notes = write_patch(RunFolder(self._folder).patch, rollout.snapshot, harness)
        write_atomically(self._folder / TRAJECTORY, rollout.trace.trajectory(self._folder.name).as_json())
        account = fresh_agent.read_account(rollout.trace.done)
        if account.problem:
            return Verdict("failed", f"the agent says: {account.problem}", account.note)
        return self._judged(version, rollout, account.note)

    def _judged(self, version: Version, rollout: Rollout, note: str) -> Verdict:
        """The note of an agent that is wrong about its success is dropped."""
        # A suite is written for other inputs of its job, and says nothing of another job.
        instruction = self._harness.task.instruction
        suites = [each.suite for each in version.regressions.values() if each.is_for(instruction)]
        options = (OUTPUTS_ONLY, OTHER_INPUTS)
        reports = [SuiteGrader(self._harness, suite, options).grade(rollout) for suite in suites[-1:]]
        if found := [line for report in reports if report.results for line in failures(report)]:
            return Verdict("failed", "the outputs fail the skill's suite:\n" + "\n".join(found))
        if self._oracle and self._oracle.grade(rollout).passed:
            return Verdict("verified", "the task's hidden tests passed", note, oracle_calls=1)
        if self._oracle:
            return Verdict("failed", "the task's hidden tests rejected the outputs", oracle_calls=1)
        if any(report.passed for report in reports):
            return Verdict("surrogate-only", "the outputs pass the skill's suite", note)
        return Verdict("unchecked", "the agent says that the job is done, and no tests apply to it", note)
