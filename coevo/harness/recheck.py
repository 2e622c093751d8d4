"""Running tests that a skill has passed before, on it or on a later version. No model is called."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from coevo.errors import InputError
from coevo.files import Tree, subtree
from coevo.harness.examples import examples_of
from coevo.harness.harness import Harness
from coevo.harness.probes.examples import on_examples
from coevo.harness.probes.findings import merged
from coevo.requirements import RequirementError, declared
from coevo.runs.frozen import Frozen
from coevo.runs.regressions import OWN_TESTS, Regression
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.skill.installed import Installed
from coevo.store import write_tree
from coevo.task.load import load_task
from coevo.task.model import Task
from coevo.task.sandboxes import sandboxes_for
from coevo.task.variables import Variables
from coevo_verifiers.suite import Report


def recheck(frozen: Frozen, task: Task, settings: Settings) -> Report:
    """A frozen skill's command, its suite and its task's examples."""
    name, task = frozen.manifest.name, task.given(settings.secrets)
    if frozen.manifest.command is None:
        raise InputError(f"{name} is procedure alone, so it takes an agent to apply it: see `coevo eval`.")
    if not frozen.suite:
        raise InputError(f"{name} was frozen without a suite, so there is none to run.")
    with _scratch() as scratch:
        write_tree(scratch / "skill", frozen.files)
        skill, archive = Installed(frozen.candidate(), scratch / "skill"), scratch / "trial.tar"
        harness = Harness(sandboxes_for(task, settings, scratch, private=scratch), task)
        try:
            if crash := harness.try_command(skill, archive):
                problem = f"its command failed ({crash.status})"
                return Report(results=(), log="", problem=problem, skill_log=crash.output)
            cases = examples_of(task, harness.sandboxes.workdir)
            examples = on_examples(harness, cases, partial(harness.try_command, skill))
            return merged(harness.check(frozen.suite, Snapshot(archive), skill=skill), examples, frozen.suite)
        except RequirementError as error:
            raise InputError(f"{name}: {error}") from error


def try_case(case: Regression, skill: Tree, settings: Settings) -> Report:
    """The case's own command is run, so whoever relies on that command is protected too."""
    if case.manifest is None:
        kept = {name: file for name, file in skill.items() if not name.startswith(OWN_TESTS)}
        return _own_tests({**kept, **case.files}, settings)
    Variables().passing(settings.secrets)  # one that is not set is no fault of the skill
    with _scratch() as folder:
        write_tree(folder, case.task)
        try:
            task = load_task(folder, settings.allow_env)
            if task.environment.needs_docker and settings.sandbox == "bubblewrap":
                settings = settings.updated({"sandbox": "docker"})
            report = recheck(Frozen(case.manifest, skill, case.files), task, settings)
        except InputError as error:
            return Report(results=(), log="", problem=str(error))
    withheld = [f"--secret {name}" for name in case.manifest.variables if name not in settings.secrets]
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
    with _scratch() as scratch:
        sandboxes = sandboxes_for(
            Task.blank(scratch).given(settings.secrets), settings, scratch, private=scratch
        )
        try:
            packages = sandboxes.python.install({*declared(skill), *declared(subtree(skill, OWN_TESTS))})
        except RequirementError as error:
            return Report(results=(), log="", problem=str(error))
        with sandboxes.open(packages=packages, for_tests=True, env={"PYTHONPATH": sandboxes.workdir}) as box:
            box.write(sandboxes.workdir, skill)
            return sandboxes.pytest.run(box, f"{sandboxes.workdir}/{OWN_TESTS}")


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="coevo-") as folder:
        yield Path(folder)
