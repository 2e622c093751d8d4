"""Running a frozen skill's command, its suite and its task's examples again. No model is called."""

import tempfile
from functools import partial
from pathlib import Path

from coevo.engine.bench import Bench, Installed
from coevo.engine.examples import examples_of
from coevo.engine.probes import Prober, merged
from coevo.errors import InputError
from coevo.files import write_tree
from coevo.requirements import RequirementError
from coevo.runs.frozen import Frozen
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.task.model import Task
from coevo.task.workshop import open_workshop
from coevo_verifiers.suite import Report


def recheck(frozen: Frozen, task: Task, settings: Settings) -> Report:
    name = frozen.manifest.name
    if frozen.manifest.command is None:
        raise InputError(f"{name} is procedure alone, so it takes an agent to apply it: see `coevo eval`.")
    if not frozen.suite:
        raise InputError(f"{name} was frozen without a suite, so there is none to run.")
    with tempfile.TemporaryDirectory(prefix="coevo-") as folder:
        scratch = Path(folder)
        write_tree(scratch / "skill", frozen.files)
        skill, archive = Installed(frozen.candidate(), scratch / "skill"), scratch / "trial.tar"
        bench = Bench(open_workshop(task, settings, scratch, private=scratch), task)
        try:
            if crash := bench.try_command(skill, archive):
                problem = f"its command failed ({crash.status}):\n{crash.output[-2000:]}"
                return Report(results=(), log="", problem=problem)
            prober = Prober(bench, examples_of(task, bench.workshop.workdir), task.instruction, ())
            examples = prober.examples(partial(bench.try_command, skill))
            return merged(bench.check(frozen.suite, Snapshot(archive), skill=skill), examples, frozen.suite)
        except RequirementError as error:
            raise InputError(f"{name}: {error}") from error
