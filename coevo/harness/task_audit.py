"""Testing a task's own hidden tests with its solutions, and sealing its answers. No model is called."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.errors import InputError, some
from coevo.harness.agents.solution import SOLVE, run_solution
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo.settings import Settings
from coevo.store import save, temporary_folder
from coevo.task.cases import EXPECTATIONS
from coevo.task.model import Task, TaskCase
from coevo_verifiers.mutants import mutants
from coevo_verifiers.oracle import SEAL_FILE
from coevo_verifiers.seal import Seal


@dataclass(frozen=True)
class Audit:
    problems: tuple[str, ...]
    mutants: int = 0
    mutants_caught: int = 0
    survivors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def audit(task: Task, settings: Settings) -> Audit:
    """Doing nothing must fail, the solution must pass, and each of solution/wrong/ must fail somewhere."""
    found, untried = _audit(task, settings), []
    if names := [case.name for case in _unsolved(task)]:
        untried.append(f"the solution was not tried on {some(names)}, but only that doing nothing fails")
    if task.has_expectations:
        untried.append("its expectations were not tried, since only the judge, a model, can rule on them")
    return replace(found, warnings=(*found.warnings, *(f"{task.path}: {text}." for text in untried)))


def _audit(task: Task, settings: Settings) -> Audit:
    with _harnesses(task, settings) as harnesses:
        for case in _unsolved(task):
            OracleGrader(harnesses[""].of_instance(case)).on_untouched()
        if task.hidden_tests is None:
            return Audit((), warnings=(f"{task.path}: has no hidden tests, so only its sandbox was tried.",))
        oracles = {name: OracleGrader(harness) for name, harness in harnesses.items()}
        for oracle in oracles.values():
            oracle.on_untouched()
        if not (task.solution and (task.solution / SOLVE).is_file()):
            return Audit((f"{task.path}: has no solution/{SOLVE} to show that its tests can pass.",))
        results, problems = {name: _solve(harness) for name, harness in harnesses.items()}, []
        for name, oracle in oracles.items():
            if not (verdict := oracle.verdict(results[name])).passed:
                what = f"the instance {name}" if name else "the hidden tests"
                got = f"Its reward is {verdict.reward:g}, and --pass-threshold is {verdict.threshold:g}"
                problems.append(f"{task.path}: the solution fails {what}. {got}.\n{verdict.log[-2000:]}")
        if problems:
            return Audit(tuple(problems))
        for wrong in sorted(task.solution.glob(f"wrong/*/{SOLVE}")):
            if all(_passes(harness, str(wrong.relative_to(task.solution))) for harness in harnesses.values()):
                problems.append(f"{wrong}: this wrong solution passes.")
        tried = mutants(_outputs(harnesses[""], results[""]), limit=settings.max_mutants)
        survivors = [m for m in tried if oracles[""].verdict(results[""], {m.path: m.data}).passed]
    described = tuple(f"{mutant.path}: {mutant.description}" for mutant in survivors)
    return Audit(tuple(problems), len(tried), len(tried) - len(survivors), described)


def seal(task: Task, settings: Settings, to: Path) -> list[str]:
    """Copy the task with hashes of its solution's outputs in place of its answers. Gives the sealed paths."""
    if task.steps or task.environment.services:
        raise InputError(
            f"{task.path}: a seal holds only the final files, and no steps or state of services."
        )
    if not (task.solution and (task.solution / SOLVE).is_file()):
        raise InputError(f"{task.path}: sealing needs solution/{SOLVE}, to make the expected outputs.")
    if to.exists() or to.resolve().is_relative_to(task.path):
        raise InputError(f"{to}: exists already, or lies inside the task. Name a new folder with --to.")
    with _harnesses(task, settings) as harnesses:
        seals = {name: _seal_of(harness) for name, harness in harnesses.items()}
    answers = {*task.hidden_folders, task.path / "recording"}

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name) in answers or name == ".git"]  # history has them

    try:
        shutil.copytree(task.path, to, symlinks=True, ignore=left_out)
        for each in _solvable(task):
            assert each.environment is not None
            shutil.copytree(each.environment, to / "instances" / each.name / "environment", symlinks=True)
        tests = task.hidden_tests.folder.name if task.hidden_tests else "tests"
        for name, made in seals.items():
            save((to / "instances" / name / "tests" if name else to / tests) / SEAL_FILE, made)
    except OSError as error:
        shutil.rmtree(to, ignore_errors=True)
        raise InputError(f"{to} cannot be written: {error.strerror or error}.") from error
    return list(seals[""].files)


def left_out_of_seal(task: Task) -> Iterator[str]:
    """Words cannot be hashed, and would show what is held out."""
    sealed = {case.name for case in _solvable(task)}
    for case in (case for case in task.cases if case.source == "instance"):
        if case.name in sealed:
            yield f"instances/{case.name}/{EXPECTATIONS}, since words cannot be sealed"
        else:
            yield f"instances/{case.name}/, since the solution gives no answer to seal for it"
    if any(case.source == "evals" for case in task.cases):
        yield "evals/, since words cannot be sealed, and some of its cases are held out"


def _solvable(task: Task) -> list[TaskCase]:
    """The instances that ask for what the solution does, on inputs of their own."""
    return [case for case in task.tested_instances if case.environment and not case.request]


def _unsolved(task: Task) -> list[TaskCase]:
    """Those that an audit cannot try the solution on."""
    return [case for case in task.tested_instances if not (task.hidden_tests and case in _solvable(task))]


def _seal_of(harness: Harness) -> Seal:
    task, workdir, result = harness.task, harness.sandboxes.workdir, _solve(harness)
    if task.hidden_tests and not OracleGrader(harness).verdict(result).passed:
        raise InputError(f"{task.path}: the solution fails the hidden tests. See `coevo check --run`.")
    outputs = {path.removeprefix(f"{workdir}/"): data for path, data in _outputs(harness, result).items()}
    if not outputs:
        raise InputError(f"{task.path}: the solution makes no file, so there is nothing to seal.")
    made, again = Seal.of(outputs), _outputs(harness, _solve(harness))
    if made.score({path: again.get(posixpath.join(workdir, path), b"") for path in outputs}) < 1:
        raise InputError(f"{task.path}: the solution's outputs differ from run to run, so no hash fits them.")
    return made


@contextmanager
def _harnesses(task: Task, settings: Settings) -> Iterator[dict[str, Harness]]:
    """By the name of the instance. The task's own has none."""
    with temporary_folder() as scratch:
        own = Harness(task, settings, scratch)
        yield {"": own, **{each.name: own.of_instance(each) for each in _solvable(task)}}


def _solve(harness: Harness, script: str = SOLVE) -> Snapshot:
    task, archive = harness.task, Path(tempfile.mkdtemp(dir=harness.scratch), "result.tar")
    assert task.solution is not None
    if not (ran := run_solution(harness, archive, script)).ok:
        raise InputError(f"{task.solution / script}: failed ({ran.status}).\n{ran.output[-2000:]}")
    return Snapshot(archive)


def _passes(harness: Harness, script: str) -> bool:
    try:
        return OracleGrader(harness).verdict(_solve(harness, script)).passed
    except InputError:
        return False


def _outputs(harness: Harness, result: Snapshot) -> dict[str, bytes]:
    return result.read(harness.main_outputs(harness.outputs_of(result)))
