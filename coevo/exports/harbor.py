"""A task in Harbor's layout, with the skill in its image and without its documents."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from coevo.errors import InputError
from coevo.files import File, Tree, read_tree
from coevo.pip_requirements import declared
from coevo.runs.frozen import Frozen
from coevo.sandbox.docker.dockerfile import copied_from, final_user, given_to, read_steps, recipe
from coevo.sandbox.environment import DEFAULT_WORKDIR, is_root
from coevo.sandbox.sandboxes import TEST_TOOLS
from coevo.skill.files import without_cases
from coevo.store import read_text, read_toml, write_tree
from coevo.task.copy_visible import copy_environment
from coevo.task.load import CONFIG, INSTRUCTION, STEP_INPUTS, STEPS
from coevo.task.model import Task, runnable_tree
from coevo_verifiers.oracle import SCRIPT, SEAL_FILE
from coevo_verifiers.suite import ORIGINALS, OUTPUTS_ONLY, RUNNER, TESTS, VERDICTS, VERIFIER

_SKILLS_DIR = "/opt/coevo/skills"
_TOOLS = "/opt/coevo/test-tools"
_RUNNER = ".coevo"
_TAKES_THE_REPLY = re.compile(r"def \w+\([^)]*\breply\b")
_TEST_SCRIPT = f"""\
#!/bin/bash
# Skips, errors and an empty suite are not passes, so the reward comes from the report.
mkdir -p {VERDICTS}
report={VERDICTS}/report.json
rm -f $report
python3 -I {TESTS}/{_RUNNER}/run_pytest.py {_TOOLS} {TESTS} $report {OUTPUTS_ONLY}
verdict='import json, sys; print(int({{case["status"] for case in json.load(sys.stdin)}} == {{"passed"}}))'
{{ python3 -I -c "$verdict" < $report || echo 0; }} > {VERDICTS}/reward.txt
"""


def write_task(folder: Path, task: Task, frozen: Frozen, base_image: str) -> None:
    texts = {CONFIG: tomli_w.dumps(_config(task, frozen))}
    if task.steps:
        _write_steps(folder / STEPS, task, frozen)
    else:
        texts[INSTRUCTION] = _instruction(task, frozen)
        write_tree(folder / "tests", _tests(task, frozen))
        if task.solution:
            write_tree(folder / "solution", runnable_tree(task.solution))
    own, added = _write_context(folder / "environment", task, frozen, base_image)
    steps = [*own, *_as_root(task, [*added, *_test_steps(task, frozen)])]
    texts["environment/Dockerfile"] = "".join(f"{step}\n" for step in steps)
    write_tree(folder, {name: File(text.encode()) for name, text in texts.items()})


def _write_steps(folder: Path, task: Task, frozen: Frozen) -> None:
    if not task.hidden_tests:
        raise InputError(
            f"{task.path}: Harbor needs tests for each step, and the suite is only for the last."
        )
    given = task.given((), [each.words for each in frozen.manifest.summary.feedback])
    for step in task.steps_for(given.instruction):
        place = folder / step.name
        write_tree(place, {INSTRUCTION: File(f"{step.instruction}\n".encode())})
        write_tree(place / "tests", _tests(replace(task, hidden_tests=step.tests), frozen))
        for name, source in ((STEP_INPUTS, step.inputs), ("solution", step.solution)):
            if source:
                write_tree(place / name, runnable_tree(source))


def _as_root(task: Task, steps: list[str]) -> list[str]:
    """The image then gets its own user back."""
    environment = task.environment
    user = (
        final_user(read_steps(environment.dockerfile))
        if environment.dockerfile and not environment.image
        else None
    )
    return steps if is_root(user) else ["USER 0", *steps, f"USER {user}"]


def left_out(task: Task, frozen: Frozen) -> Iterator[str]:
    """A Harbor task has one request, and only code checks it."""
    cases = frozen.manifest.summary.cases
    if task.has_expectations or (cases and cases.after.by_model.of):
        yield f"the expectations of {task.name}, since Harbor has no judge. Its reward rests on code alone."
    if task.cases or (cases and (cases.held_out or len(cases.after.scores) > 1)):
        yield f"the other cases of {task.name}, since a Harbor task has one request."


def _instruction(task: Task, frozen: Frozen) -> str:
    """The file as it was written, unless the skill was made for more than that says."""
    feedback = [each.words for each in frozen.manifest.summary.feedback]
    if task.instruction_file.name != INSTRUCTION or task.config.agent.prompt_prefix or feedback:
        return f"{task.given((), feedback).instruction}\n"
    return read_text(task.instruction_file)


def _config(task: Task, frozen: Frozen) -> dict[str, Any]:
    if task.instruction_file.name == INSTRUCTION and (task.path / CONFIG).is_file():
        table = read_toml(task.path / CONFIG)
    else:
        table = task.config.model_dump(exclude_defaults=True, exclude_none=True)
    table.get("agent", {}).pop("prompt_prefix", None)
    environment = {**table.get("environment", {}), "skills_dir": _SKILLS_DIR}
    environment.pop("docker_image", None)  # Harbor would use it in place of the Dockerfile
    manifest = frozen.manifest
    label = {"skill": manifest.name, "outcome": manifest.summary.outcome, "digest": manifest.digest}
    return {**table, "environment": environment, "metadata": {**table.get("metadata", {}), "coevo": label}}


def _tests(task: Task, frozen: Frozen) -> Tree:
    """The hidden tests or, if there are none, the frozen suite."""
    files = task.hidden_tests.files() if task.hidden_tests else frozen.suite
    if SEAL_FILE in files:
        raise InputError(f"{task.path}: Harbor cannot check a seal. Name the unsealed task with --task.")
    advice = " Use another --format, and --with-cases." if frozen.manifest.summary.cases else ""
    if not (files and task.has_request):
        raise InputError(
            f"{task.path}: has no tests, nor its skill a suite, and Harbor needs one of them.{advice}"
        )
    if (
        frozen.manifest.summary.cases
        and not task.hidden_tests
        and any(_TAKES_THE_REPLY.search(file.text) for file in files.values())
    ):
        raise InputError(
            f"{task.path}: its suite checks the agent's reply, which Harbor gives no test.{advice}"
        )
    if task.hidden_tests and task.hidden_tests.scripted:
        return files
    runner = {f"{_RUNNER}/{name}": file for name, file in read_tree(RUNNER).items()}
    return {**files, **runner, SCRIPT: File(_TEST_SCRIPT.encode(), executable=True)}


def _write_context(folder: Path, task: Task, frozen: Frozen, base_image: str) -> tuple[list[str], list[str]]:
    """Gives the Dockerfile's steps: those for the task, and those for the skill."""
    environment = task.environment
    plain_inputs = environment.folder and not environment.dockerfile
    copy_environment(folder / "inputs" if plain_inputs else folder, task)
    if environment.dockerfile and not environment.image:
        own = read_steps(environment.dockerfile)
        emptied = copied_from(own, environment.left_out)
        steps = [(recipe(own, emptied) if emptied else read_text(environment.dockerfile)).rstrip()]
        write_tree(folder, {f"{name}/.gitkeep": File(b"") for name in emptied})
    else:
        steps = [f"FROM {environment.image or base_image}"]
    if environment.workdir or not (environment.dockerfile or environment.image):
        steps.append(f"WORKDIR {environment.workdir or DEFAULT_WORKDIR}")
    if plain_inputs:
        steps.append("COPY inputs/ .")
    if not (environment.dockerfile or environment.image):
        steps += given_to(environment.user).splitlines()
    # By convention, and so that coevo keeps the skill from its own roles. Unless the name is taken for data.
    is_taken = (folder / "skills").exists() and "skills" not in environment.left_out
    skills = "coevo-skills" if is_taken else "skills"
    # An agent that is told that the skill failed, or that reads its cases, would be no fair trial of it.
    write_tree(
        folder / skills / frozen.manifest.name, without_cases(frozen.amended(frozen.manifest.name).files)
    )
    if (ignore := folder / ".dockerignore").exists():
        write_tree(folder, {ignore.name: File(f"{read_text(ignore)}\n!{skills}/**\n".encode())})
    packages = _install(*task.requirements, *frozen.manifest.requirements)
    return steps, [*packages, f"COPY {skills}/ {_SKILLS_DIR}/"]


def _test_steps(task: Task, frozen: Frozen) -> Iterator[str]:
    tests = task.hidden_tests
    if tests and tests.place == VERIFIER:
        yield f"RUN ln -s {TESTS} {VERIFIER} && ln -s /solution /oracle"
    if tests is None:  # a suite may ask for an input as it was before the work
        yield f'RUN [ "$PWD" = / ] || {{ mkdir -p "{ORIGINALS}$PWD" && cp -a . "{ORIGINALS}$PWD"; }}'
    every = [step.tests for step in task.steps] or [tests]
    if not all(each and each.scripted for each in every):
        requirements = [r for each in every for r in (each.requirements if each else declared(frozen.suite))]
        yield from _install(f"--target={_TOOLS}", *TEST_TOOLS, *requirements)


def _install(*words: str) -> Iterator[str]:
    if words:
        pip = shlex.split("env PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir")
        yield f"RUN {json.dumps([*pip, *dict.fromkeys(words)])}"
