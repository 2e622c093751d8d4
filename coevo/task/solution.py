"""Running a task's reference solution, to see that its hidden tests can be passed."""

import shlex
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError
from coevo.sandbox.base import Completed
from coevo.sandbox.sandboxes import Sandboxes
from coevo.task.model import Task, runnable_tree

SOLVE = "solve.sh"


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
