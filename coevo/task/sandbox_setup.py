"""Setting up a task's sandboxes, and running its reference solution in one."""

import shlex
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError
from coevo.files import MIB
from coevo.pip_requirements import requirement_errors
from coevo.sandbox.base import Completed, Limits, Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import Settings
from coevo.task.environment import curated_skills
from coevo.task.model import Instance, Task, TaskCase, runnable_tree
from coevo.task.repository import Repository

SOLVE = "solve.sh"


def is_given_network(task: Task, settings: Settings) -> bool:
    return settings.network == "all" or (settings.network == "task" and task.allows_network)


def sandboxes_for(task: Task, settings: Settings, scratch: Path, private: Path) -> Sandboxes:
    task = task.given(settings.secrets)
    asked, seconds = task.config.environment, task.config.agent.timeout_sec
    limits = Limits(seconds, memory_bytes=asked.memory_mb * MIB, cpus=asked.cpus)
    network = is_given_network(task, settings)
    spec = Spec(limits, env=task.variables.everywhere, network=network, secrets=task.variables.secrets)
    image = prepare(settings, task.environment, scratch, private=(task.path, private))
    with requirement_errors(task.path / "environment" / "requirements.txt"):
        return Sandboxes(image, task.requirements, spec, scratch)


def instance_task(task: Task, instance: Instance | TaskCase, scratch: Path) -> Task:
    """The task as it is for one hidden instance. It may need files in `scratch` for as long as it is used."""
    tests = instance.tests if isinstance(instance, Instance) else instance.hidden_tests
    task = replace(task, hidden_tests=tests, instances=())
    if instance.environment is None:
        return task
    folder, image = instance.environment, task.environment.image
    if task.environment.folder and task.environment.dockerfile:
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch), "environment")
        image = None  # a prebuilt one holds the task's own inputs
        _lay_over(task.environment.folder, folder)
        _lay_over(instance.environment, folder)
    left_out = curated_skills(folder, task.config)
    environment = replace(task.environment, folder=folder, image=image, left_out=left_out)
    return replace(task, environment=environment, repository=Repository.of(environment))


def _lay_over(source: Path, target: Path) -> None:
    """Unlike `copytree`, this replaces a link or a read-only file, and writes through neither."""
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        copy = target / path.name
        if copy.is_symlink() or copy.is_file():
            copy.unlink()
        if path.is_dir() and not path.is_symlink():
            _lay_over(path, copy)
        else:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copy2(path, copy, follow_symlinks=False)


def run_solution(task: Task, sandboxes: Sandboxes, archive: Path, script: str = SOLVE) -> Completed:
    """Stores its snapshot at `archive`, whether or not it succeeds. `script` is relative to solution/."""
    if task.solution is None or not (task.solution / script).is_file():
        raise InputError(f"{(task.solution or task.path / 'solution') / script}: missing.")
    place = f"/{task.solution.name}"
    limits = replace(sandboxes.limits, seconds=task.config.solution.timeout_sec or sandboxes.limits.seconds)
    # It is the author's code, like the hidden tests, and often installs what it needs.
    with sandboxes.open(limits=limits, network=task.allows_network, env=task.variables.solution) as sandbox:
        sandbox.write(place, runnable_tree(task.solution))
        ran = sandbox.run(f"bash {place}/{shlex.quote(script)}")
        sandbox.remove([place])
        sandbox.snapshot(archive)
    return ran
