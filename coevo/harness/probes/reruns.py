"""Probes that run the command again on the same inputs: as it was, and from another folder."""

import re
import shlex
import time
from dataclasses import replace

from coevo.errors import some
from coevo.harness.probes.findings import REPEATABLE, WORKS_ELSEWHERE, Finding
from coevo.harness.probes.trial import Rerun, Trial
from coevo.sandbox.base import MOUNTS, Completed
from coevo.skill.installed import Installed
from coevo_verifiers.content import differing

MAX_REPEATS = 6
_REPEAT_SECONDS = 5
"""A slow command is repeated once. A coin that falls either way needs more tosses, which a quick one gets."""


def repeatable(trial: Trial) -> Finding:
    deadline, varying = time.monotonic() + _REPEAT_SECONDS, set[str]()
    for number in range(MAX_REPEATS):
        if number >= len(trial.repeats) and number and (varying or time.monotonic() > deadline):
            break
        again = trial.repeats[number] if number < len(trial.repeats) else trial.repeat()
        if isinstance(again, Completed):
            return REPEATABLE.failed(f"The command failed when it was run again ({again.status}).")
        if names := differing(trial.outputs, again.outputs):
            if failure := trial.new_failure(again.snapshot):
                return REPEATABLE.failed(f"{some(names)} varies from run to run, and can be wrong. {failure}")
            varying.update(names)
    if not varying:
        return REPEATABLE.passed(f"{len(trial.repeats) + 1} runs gave the same outputs")
    judged = "The suite accepts each version" if trial.suite else "No suite has judged the other versions"
    note = f"{some(sorted(varying))} varies from run to run. {judged}: see that this does no harm."
    if not trial.suite:
        return REPEATABLE.not_run("the outputs vary, and there is no suite to judge how", note)
    return REPEATABLE.passed("the outputs vary, in a way that the suite accepts", note)


def works_elsewhere(trial: Trial) -> Finding:
    """Comes after `repeatable`, so that an output which varies anyway is not blamed on the move."""
    workdir = trial.harness.sandboxes.workdir
    if (moved := _run_elsewhere(trial)) is None:
        return WORKS_ELSEWHERE.not_run(f"the working folder, {workdir}, cannot be moved")
    if isinstance(moved, Completed):
        fault = f"it failed ({moved.status})"
    elif missing := sorted(trial.harness.main(trial.outputs).keys() - moved.outputs.keys()):
        fault = f"it did not write {some(missing)}"
    else:
        # An output may rightly say where its inputs were.
        here, there = workdir.encode(), _beside(workdir).encode()
        outputs = {path: data.replace(there, here) for path, data in moved.outputs.items()}
        names = [path for path in differing(trial.outputs, outputs) if path in trial.outputs]
        steady = not any(isinstance(r, Rerun) and differing(trial.outputs, r.outputs) for r in trial.repeats)
        if not (names and steady and (failure := trial.new_failure(moved.snapshot))):
            return WORKS_ELSEWHERE.passed("run from another folder, and installed at a path with a space")
        fault = f"{some(names)} came out wrong. {failure}"
    if _is_tied_to_its_place(trial):
        return WORKS_ELSEWHERE.not_run(f"the task's own files or programs depend on the path {workdir}")
    return WORKS_ELSEWHERE.failed(
        f"The skill was installed at a path with a space and run from another folder, and {fault}. Take the "
        "paths of inputs and outputs as arguments, find the skill's files from the script, and quote paths."
    )


def _beside(workdir: str) -> str:
    return f"{workdir} elsewhere"


def _run_elsewhere(trial: Trial) -> Rerun | Completed | None:
    """The working folder is moved, with an empty one in its place, and is moved back for the snapshot."""
    workdir = trial.harness.sandboxes.workdir
    here, there = shlex.quote(workdir), shlex.quote(_beside(workdir))
    skill = _with_relative_paths(replace(trial.skill, parent=f"{MOUNTS}/my skills"), workdir)
    with trial.harness.with_skill(skill) as sandbox:
        if workdir == "/" or not sandbox.run(f"cd / && mv {here} {there} && mkdir {here}").ok:
            return None
        ran = sandbox.run(f"cd {there} && {skill.command_line}")
        sandbox.run(f"cd / && rm -rf {here} && mv {there} {here}")
        made = trial.harness.result_of(ran, sandbox, trial.archive())
    return made if isinstance(made, Completed) else Rerun(made, trial.harness.outputs(made, trial.outputs))


def _with_relative_paths(skill: Installed, workdir: str) -> Installed:
    command, prefix = skill.candidate.card.command, re.compile(rf"(^|[=,:]){re.escape(workdir)}(?=/|$)")
    assert command is not None
    command = command.model_copy(
        update={"arguments": tuple(prefix.sub(r"\1.", a) for a in command.arguments)}
    )
    return replace(skill, candidate=skill.candidate.with_card(command=command))


def _is_tied_to_its_place(trial: Trial) -> bool:
    """As with a manifest of full paths, a link, or a virtual environment among the inputs."""
    search = (
        'case ":$PATH:$PYTHONPATH:" in *":$PWD/"* | *":$PWD:"*) exit;; esac; '
        'grep -rqsIF "$PWD/" . || find . -lname "$PWD/*" | grep -q .'
    )
    with trial.harness.sandboxes.open() as sandbox:
        return sandbox.run(search).ok
