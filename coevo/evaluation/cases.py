"""A case: one set of a task's inputs, with its sandboxes and its judge."""

from pathlib import Path

from coevo.errors import InputError
from coevo.evaluation.folder import EvaluationFolder
from coevo.evaluation.plan import Subject
from coevo.harness.harness import Harness
from coevo.harness.oracle import Oracle
from coevo.requirements import RequirementError
from coevo.sandbox.choose import choose
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.store import write_tree
from coevo.task.sandboxes import instance_task, sandboxes_for
from coevo_verifiers.oracle import Judgement
from coevo_verifiers.suite import OUTPUTS_ONLY


class Case:
    def __init__(
        self, subject: Subject, instance: str | None, settings: Settings, folder: EvaluationFolder
    ) -> None:
        """Raises, before any model is paid, unless the judge runs and fails an agent that does nothing."""
        self.aids = subject.aids
        skill, task = subject.judging_skill, subject.task
        task = instance_task(task, subject.instances[instance], folder.scratch) if instance else task
        # Every arm is told what the suite that judges it tests for.
        self.task = task = task.given(settings.secrets, skill.feedback if skill else ())
        settings = settings.updated({"sandbox": choose(settings, task.environment)})
        self.sandboxes = sandboxes_for(task, settings, folder.scratch, private=folder.path)
        self._harness = Harness(self.sandboxes, task)
        self._suite = skill.suite if skill else {}
        self._oracle = Oracle(task, self._harness, settings.sandbox == "none") if task.hidden_tests else None
        if self._oracle:
            self._oracle.on_untouched()
        elif (report := self._harness.check(self._suite, None, OUTPUTS_ONLY)).passed or report.problem:
            raise InputError(f"{task.path}: the frozen suite cannot judge this task. {report.problem or ''}")
        try:
            install = self.sandboxes.python.install
            self.packages = {arm: install(aid.requirements if aid else ()) for arm, aid in self.aids.items()}
        except RequirementError as error:
            raise InputError(f"A skill for {task.name}: {error}") from error

    def mounts(self, arm: str, scratch: Path) -> dict[str, Path]:
        """A copy of the arm's own aid, and nothing else."""
        if (aid := self.aids[arm]) is None:
            return {}
        write_tree(scratch / "aid", aid.files)
        return {aid.place: scratch / "aid"}

    def judge(self, result: Snapshot) -> Judgement:
        if self._oracle:
            return self._oracle.verdict(result)
        report = self._harness.check(self._suite, result, OUTPUTS_ONLY)
        return Judgement(reward=float(report.passed), log=report.log)
