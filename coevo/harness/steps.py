"""A task of several steps: each gets its files, is asked for in turn, and leaves a result to test."""

import posixpath
import shlex
import time
from collections.abc import Iterable
from pathlib import Path

from coevo.files import walk
from coevo.sandbox.base import Completed, Sandbox
from coevo.sandbox.snapshot import Part, Snapshot
from coevo.task.model import Step, runnable_tree

SET_UP = "setup.sh"
_POLL_S = 0.2


def begin(step: Step, sandbox: Sandbox, workdir: str) -> Completed | None:
    """Gives what failed, if the step cannot begin. That may well be the doing of the steps before."""
    files = runnable_tree(step.inputs) if step.inputs else {}
    sandbox.write(workdir, files)
    if (
        SET_UP in files
        and not (ran := sandbox.run(f"bash {shlex.quote(posixpath.join(workdir, SET_UP))}")).ok
    ):
        return Completed(1, f"The set-up of the step {step.name} failed ({ran.status}).\n{ran.output}")
    if check := step.config.healthcheck:
        deadline = time.monotonic() + check.start_period_sec + (check.retries - 1) * check.interval_sec
        while not (ran := sandbox.run(check.command)).ok:
            if time.monotonic() > deadline:
                return Completed(1, f"The step {step.name} needs `{check.command}` to succeed.\n{ran.output}")
            time.sleep(_POLL_S)
    return None


def inputs_of(steps: Iterable[Step], workdir: str) -> set[str]:
    """Their paths in a sandbox."""
    folders = filter(None, (step.inputs for step in steps))
    return {posixpath.join(workdir, path.relative_to(folder)) for folder in folders for path in walk(folder)}


def as_part(step: Step, result: Snapshot) -> Part:
    return Part(f"step {step.name}", result.archive, result.digest())


def results_by_step(steps: Iterable[Step], result: Snapshot, folder: Path) -> list[Snapshot]:
    """As it was after each. Their files are put in `folder`."""
    parts = result.parts(folder)
    return [Snapshot(part.file) if (part := parts.get(f"step {step.name}")) else result for step in steps]
