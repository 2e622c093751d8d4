"""One case of an evaluation, ready for each arm's agent to be rolled out on it and graded."""

from dataclasses import replace

from coevo.agent.trajectory import Trajectory
from coevo.errors import InputError
from coevo.evaluation import skill_use
from coevo.evaluation.plan import Subject
from coevo.evaluation.records import Key, RolloutResult
from coevo.evaluation.treatments import MEMORY, Treatment
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.rollout import Grader, Rollout
from coevo.models.reply import Cursor
from coevo.models.work_folder import WorkFolder
from coevo.pip_requirements import requirement_errors
from coevo.roles import labeller
from coevo.roles.fresh_agent import offer
from coevo.runs.folder import TRAJECTORY
from coevo.sandbox.choose import choose
from coevo.skill.candidate import Installed
from coevo.store import load, save, temporary_folder, write_atomically, write_tree
from coevo.task.sandbox_setup import instance_task
from coevo_verifiers.oracle import OracleResult
from coevo_verifiers.suite import OUTPUTS_ONLY


class PreparedCase:
    def __init__(self, subject: Subject, instance: str | None, work: WorkFolder) -> None:
        """Raises, before any model is paid, unless the grader runs and fails an agent that does nothing."""
        self._treatments, judge, task = subject.treatments, subject.judging_skill, subject.task
        if case := subject.instances.get(instance or ""):
            task = replace(
                instance_task(task, case, work.scratch), instruction=case.request or task.instruction
            )
            judge = None
        # Every arm is told what the suite that grades it tests for.
        task = task.given(work.settings.secrets, judge.feedback if judge else ())
        settings = work.settings.updated({"sandbox": choose(work.settings, task.environment)})
        self._harness = Harness(task, settings, work.scratch)
        self._grader = self._tried_grader(judge)
        with requirement_errors(f"A skill for {task.name}"):
            for skill in (given.skill for given in self._treatments.values() if given and given.skill):
                self._harness.sandboxes.python.install(skill.requirements)

    def roll_out(self, key: Key, work: WorkFolder) -> RolloutResult:
        """The agent gets a copy of its own arm's treatment, and nothing else."""
        given, harness = self._treatments[key.arm], self._harness
        with temporary_folder(work.scratch) as scratch:
            write_tree(folder := scratch / "given", given.files if given else {})
            skill = Installed(given.skill, folder) if given and given.skill else None
            memory = [f"{MEMORY}/{name}" for name in given.files] if given and not skill else []
            prompt = offer(skill, bool(given and given.preloaded), memory)
            agent = fresh_agent(
                key.agent, harness.role_setup(work.client()), Cursor(role="fresh_agent"), prompt
            )
            mounts = {MEMORY: folder} if memory else {}
            rollout = harness.roll_out(agent, skill, scratch / "result.tar", mounts=mounts)
            verdict = self._judge(rollout)
        trace, session = rollout.trace, f"{key.case} {key.model} {key.arm} {key.repeat}"
        opened, is_real = trace.loaded, trace.program is not None
        if given and not is_real:
            opened = skill_use.opened(given, trace.steps, trace.conversation[0].prompt)
        write_atomically(work.path / TRAJECTORY, trace.trajectory(session).as_json())
        save(work.path / "judgement.json", verdict)
        return RolloutResult(
            **dict(key),
            outcome="passed" if verdict.passed else "failed",
            finished=trace.done is not None,
            opened=opened,
            ran=trace.ran if is_real else given and skill_use.ran(given, trace.steps),
            program=agent.label if is_real else None,
            tokens=trace.usage.tokens,
            cost=trace.usage.known_cost,
            seconds=round(rollout.seconds, 2),
        )

    def _judge(self, rollout: Rollout) -> OracleResult:
        if isinstance(self._grader, OracleGrader):  # whose partial score is kept for the user
            return self._grader.score(rollout)
        report = self._grader.grade(rollout)  # a result that was too large to keep is empty, and fails
        log = rollout.error.output if rollout.error else report.log
        return OracleResult(reward=float(report.passed), log=log)

    def _tried_grader(self, judge: Treatment | None) -> Grader:
        if judge is None:
            (oracle := OracleGrader(self._harness)).on_untouched()
            return oracle
        suite = SuiteGrader(self._harness, judge.suite, (OUTPUTS_ONLY,))
        if (report := suite.check(None, OUTPUTS_ONLY)).passed or report.problem:
            path = self._harness.task.path
            raise InputError(f"{path}: the frozen suite cannot judge this task. {report.problem or ''}")
        return suite


def labelled(rollout: RolloutResult, given: Treatment | None, work: WorkFolder) -> RolloutResult:
    """The labeller learns the verdict, and never sees the grader's log."""
    trajectory, passed = load(work.path / TRAJECTORY, Trajectory), rollout.outcome == "passed"
    skill = given.body if given else None
    label = labeller.label(work.client(), trajectory, passed, aided=given is not None, skill=skill)
    return rollout.model_copy(update={"label": label})
