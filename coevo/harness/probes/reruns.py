"""Probes that run the command again on the same inputs: as it was, and from another folder."""

import shlex
import time
from dataclasses import replace

from coevo.errors import some
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Case
from coevo.harness.probes.experiment import Experiment, Rerun
from coevo.harness.probes.findings import NO_COMMAND, REPEATABLE, WORKS_ELSEWHERE, Finding
from coevo.harness.rollout import Trace
from coevo.sandbox.base import MOUNTS, Completed, Sandbox
from coevo.skill.candidate import Installed
from coevo_verifiers.normal_form import differing

MAX_REPEATS = 6
_REPEAT_SECONDS = 5
"""A slow command is repeated once. A coin that falls either way needs more tosses, which a quick one gets."""


def repeatable(tried: Experiment) -> Finding:
    if not tried.scripted:
        return REPEATABLE.not_run(NO_COMMAND)
    deadline, varying = time.monotonic() + _REPEAT_SECONDS, set[str]()
    for number in range(MAX_REPEATS):
        if number >= len(tried.repeats) and number and (varying or time.monotonic() > deadline):
            break
        if number == len(tried.repeats):
            tried.repeat_all(min(number + 2, MAX_REPEATS) if number else 1)
        again = tried.repeats[number]
        if isinstance(again, Completed):
            return REPEATABLE.failed(f"The command failed when it was run again ({again.status}).")
        if names := differing(tried.outputs, again.outputs):
            if failure := tried.new_failure(again.snapshot):
                return REPEATABLE.failed(f"{some(names)} varies from run to run, and can be wrong. {failure}")
            varying.update(names)
    if not varying:
        return REPEATABLE.passed(f"{len(tried.repeats) + 1} runs gave the same outputs")
    judged = "The suite accepts each version" if tried.suite else "No suite has judged the other versions"
    note = f"{some(sorted(varying))} varies from run to run. {judged}: see that this does no harm."
    if not tried.suite:
        return REPEATABLE.not_run("the outputs vary, and there is no suite to judge how", note)
    return REPEATABLE.passed("the outputs vary, in a way that the suite accepts", note)


def works_elsewhere(tried: Experiment) -> Finding:
    """Comes after `repeatable`, so that an output which varies anyway is not blamed on the move."""
    workdir, skill = tried.harness.sandboxes.workdir, tried.skill
    if skill.candidate.card.command is None:
        return WORKS_ELSEWHERE.not_run(NO_COMMAND)
    command = skill.candidate.card.command.model_copy(update={"workdir": workdir}).relative()
    skill = replace(skill, parent=f"{MOUNTS}/my skills", candidate=skill.candidate.with_card(command=command))
    agent = _Elsewhere(workdir)
    moved = tried.run(agent, skill, {})
    if not agent.has_moved:
        return WORKS_ELSEWHERE.not_run(f"the working folder, {workdir}, cannot be moved")
    if isinstance(moved, Completed):
        fault = f"it failed ({moved.status})"
    elif missing := sorted(tried.harness.main_outputs(tried.outputs).keys() - moved.outputs.keys()):
        fault = f"it did not write {some(missing)}"
    else:
        # An output may rightly say where its inputs were.
        here, there = workdir.encode(), agent.other_folder.encode()
        outputs = {path: data.replace(there, here) for path, data in moved.outputs.items()}
        names = [path for path in differing(tried.outputs, outputs) if path in tried.outputs]
        steady = not any(isinstance(r, Rerun) and differing(tried.outputs, r.outputs) for r in tried.repeats)
        if not (names and steady and (failure := tried.new_failure(moved.snapshot))):
            return WORKS_ELSEWHERE.passed("run from another folder, and installed at a path with a space")
        fault = f"{some(names)} came out wrong. {failure}"
    if _is_tied_to_its_place(tried):
        return WORKS_ELSEWHERE.not_run(f"the task's own files or programs depend on the path {workdir}")
    return WORKS_ELSEWHERE.failed(
        f"The skill was installed at a path with a space and run from another folder, and {fault}. Take the "
        "paths of inputs and outputs as arguments, find the skill's files from the script, and quote paths."
    )


class _Elsewhere(CommandAgent):
    """The working folder is moved, with an empty one in its place, and is moved back for the snapshot."""

    def __init__(self, workdir: str) -> None:
        super().__init__()
        self._workdir = workdir
        self.other_folder = f"{workdir} elsewhere"
        self.has_moved = False

    def run(self, case: Case, sandbox: Sandbox, skill: Installed | None) -> Trace:
        assert skill is not None
        here, there = shlex.quote(self._workdir), shlex.quote(self.other_folder)
        self.has_moved = here != "/" and sandbox.run(f"cd / && mv {here} {there} && mkdir {here}").ok
        if not self.has_moved:
            return Trace()
        ended = sandbox.run(f"cd {there} && {skill.command_line}")
        sandbox.run(f"cd / && rm -rf {here} && mv {there} {here}")
        return Trace(ended)


def _is_tied_to_its_place(tried: Experiment) -> bool:
    """As with a manifest of full paths, a link, or a virtual environment among the inputs."""
    search = (
        'case ":$PATH:$PYTHONPATH:" in *":$PWD/"* | *":$PWD:"*) exit;; esac; '
        'grep -rqsIF "$PWD/" . || find . -lname "$PWD/*" | grep -q .'
    )
    with tried.harness.sandboxes.open_for_files() as sandbox:
        return sandbox.run(search).ok
