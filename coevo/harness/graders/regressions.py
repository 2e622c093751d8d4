"""Grading with tests that a skill has passed before, on it or on a later version. No model is called."""

from dataclasses import dataclass

from coevo.errors import InputError
from coevo.files import Tree, subtree
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import examples_of
from coevo.harness.graders.examples import ExampleGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import EXAMPLE, joined, merged, verdict
from coevo.harness.rollout import Rollout
from coevo.pip_requirements import RequirementError, declared, requirement_errors
from coevo.runs.frozen import Frozen
from coevo.runs.regressions import OWN_TESTS, Regression, Regressions
from coevo.settings import Settings
from coevo.skill.candidate import Installed
from coevo.store import temporary_folder, write_tree
from coevo.task.load import load_task
from coevo.task.model import Task
from coevo.task.variables import Variables
from coevo_verifiers.suite import Report

EARLIER = f"{EXAMPLE}[earlier "


@dataclass(frozen=True)
class RegressionGrader:
    """Each regression counts as an example. One of which no test passed with `start` either is left out."""

    regressions: Regressions
    start: Tree
    """The skill as it was."""
    settings: Settings

    def grade(self, rollout: Rollout) -> Report:
        assert rollout.skill is not None
        return joined(*(self._grade(key, rollout.skill.candidate.files()) for key in self.regressions))

    def _grade(self, key: str, skill: Tree) -> Report:
        report = run_regression(regression := self.regressions[key], skill, self.settings)
        if not (report.passed or regression.manifest):  # its own tests may have failed all along
            if not (before := run_regression(regression, self.start, self.settings)).passing:
                return joined()
            broken = {test.name for test in before.failures}
            kept = [test for test in report.results if test.name not in broken]
            report = report.model_copy(update={"results": kept})
        found = "\n".join(failures(report))
        failure = found and f"An earlier use of the skill, {regression.title}, no longer works:\n{found}"
        return verdict(f"{EARLIER}{key}]", failure, skill_log=found and report.skill_log)


def recheck(frozen: Frozen, task: Task, settings: Settings) -> Report:
    """A frozen skill's command, its suite and its task's examples."""
    name, task = frozen.manifest.name, task.given(settings.secrets)
    if frozen.manifest.command is None:
        raise InputError(f"{name} is procedure alone, so it takes an agent to apply it: see `coevo eval`.")
    if not frozen.suite:
        raise InputError(f"{name} was frozen without a suite, so there is none to run.")
    with temporary_folder() as scratch, requirement_errors(name):
        skill = Installed.write(frozen.candidate(), scratch / "skill")
        harness = Harness(task, settings, scratch)
        rollout = harness.roll_out(CommandAgent(), skill, scratch / "result.tar")
        if crash := rollout.error:
            problem = f"its command failed ({crash.status})"
            return Report(results=(), log="", problem=problem, skill_log=crash.output)
        examples = ExampleGrader(harness, examples_of(task, harness.sandboxes.workdir)).grade(rollout)
        return merged(SuiteGrader(harness, frozen.suite).grade(rollout), examples, frozen.suite)


def run_regression(regression: Regression, skill: Tree, settings: Settings) -> Report:
    """The regression's own command is run, so whoever relies on that command is protected too."""
    if regression.manifest is None:
        kept = {name: file for name, file in skill.items() if not name.startswith(OWN_TESTS)}
        return _own_tests({**kept, **regression.files}, settings)
    Variables().passing(settings.secrets)  # one that is not set is no fault of the skill
    with temporary_folder() as folder:
        write_tree(folder, regression.task)
        try:
            task = load_task(folder, settings.allow_env)
            if task.environment.needs_docker and settings.sandbox == "bubblewrap":
                settings = settings.updated({"sandbox": "docker"})
            report = recheck(Frozen(regression.manifest, skill, regression.files), task, settings)
        except InputError as error:
            return Report(results=(), log="", problem=str(error))
    withheld = [f"--secret {name}" for name in regression.manifest.variables if name not in settings.secrets]
    if withheld and not report.passed:
        problem = ", and ".join(filter(None, [report.problem, f"it was run without {' '.join(withheld)}"]))
        return report.model_copy(update={"problem": problem})
    return report


def failures(report: Report) -> list[str]:
    """Each on a line of its own."""
    failed = (f"{test.name} {test.status}: {' '.join(test.message.split())}" for test in report.failures)
    return [*filter(None, [report.problem]), *failed]


def _own_tests(skill: Tree, settings: Settings) -> Report:
    """They run in a copy of the skill's folder, as its author would run them."""
    with temporary_folder() as scratch:
        sandboxes = Harness(Task.blank(scratch), settings, scratch).sandboxes
        try:
            packages = sandboxes.python.install({*declared(skill), *declared(subtree(skill, OWN_TESTS))})
        except RequirementError as error:
            return Report(results=(), log="", problem=str(error))
        with sandboxes.open(packages=packages, for_tests=True, env={"PYTHONPATH": sandboxes.workdir}) as box:
            box.write(sandboxes.workdir, skill)
            return sandboxes.pytest.run(box, f"{sandboxes.workdir}/{OWN_TESTS}")
