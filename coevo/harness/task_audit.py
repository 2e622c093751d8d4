"""Testing a task's own hidden tests with its solutions, and sealing its answers. No model is called."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coevo.errors import InputError
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.harness.outputs import main_outputs, outputs_of
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.settings import Settings
from coevo.store import save, temporary_folder
from coevo.task.model import Task
from coevo.task.sandboxes import SOLVE, run_solution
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


class _Solver:
    """A task, or one of its instances, ready to be solved and judged."""

    def __init__(self, harness: Harness) -> None:
        self.task = harness.task
        self.harness = harness

    @property
    def oracle(self) -> OracleGrader:
        return OracleGrader(self.harness)

    def solve(self, script: str = SOLVE) -> Snapshot:
        assert self.task.solution is not None
        archive = Path(tempfile.mkdtemp(dir=self.harness.scratch), "result.tar")
        try:
            ran = run_solution(self.task, self.harness.sandboxes, archive, script)
        except TransferError as error:
            raise InputError(f"{self.task.solution / script}: {error}.") from error
        if not ran.ok:
            raise InputError(f"{self.task.solution / script}: failed ({ran.status}).\n{ran.output[-2000:]}")
        return Snapshot(archive)

    def outputs(self, result: Snapshot) -> dict[str, bytes]:
        return result.read(main_outputs(self.harness, outputs_of(self.harness, result)))

    def accepts(self, script: str) -> bool:
        try:
            return self.oracle.verdict(self.solve(script)).passed
        except InputError:
            return False


def audit(task: Task, settings: Settings) -> Audit:
    """Doing nothing must fail, the solution must pass, and each of solution/wrong/ must fail somewhere."""
    if task.hidden_tests is None:
        with _solvers(task, settings):
            return Audit((), warnings=(f"{task.path}: has no hidden tests, so only its sandbox was tried.",))
    with _solvers(task, settings) as solvers:
        main = solvers[""]
        for solver in solvers.values():
            solver.oracle.on_untouched()
        if not (task.solution and (task.solution / SOLVE).is_file()):
            return Audit(
                (f"{task.path}: has no solution/{SOLVE}, so nothing shows that its tests can pass.",)
            )
        results = {name: solver.solve() for name, solver in solvers.items()}
        problems = []
        for name, solver in solvers.items():
            if not (verdict := solver.oracle.verdict(results[name])).passed:
                what = f"the instance {name}" if name else "the hidden tests"
                problems.append(f"{task.path}: the solution fails {what}.\n{verdict.log[-2000:]}")
        if problems:
            return Audit(tuple(problems))
        for wrong in sorted(task.solution.glob(f"wrong/*/{SOLVE}")):
            if all(
                solver.accepts(wrong.relative_to(task.solution).as_posix()) for solver in solvers.values()
            ):
                problems.append(f"{wrong}: this wrong solution passes.")
        damage = mutants(main.outputs(results[""]), limit=settings.max_mutants)
        survivors = [m for m in damage if main.oracle.verdict(results[""], {m.path: m.data}).passed]
    described = tuple(f"{mutant.path}: {mutant.description}" for mutant in survivors)
    return Audit(tuple(problems), len(damage), len(damage) - len(survivors), described)


def seal(task: Task, settings: Settings, to: Path) -> list[str]:
    """Copy the task with hashes of its solution's outputs in place of its answers. Gives the sealed paths."""
    if not (task.solution and (task.solution / SOLVE).is_file()):
        raise InputError(f"{task.path}: sealing needs solution/{SOLVE}, to make the expected outputs.")
    if to.exists() or to.resolve().is_relative_to(task.path):
        raise InputError(f"{to}: exists already, or lies inside the task. Name a new folder with --to.")
    with _solvers(task, settings) as solvers:
        seals = {name: _seal_of(solver) for name, solver in solvers.items()}
    answers = {*task.hidden_folders, task.path / "recording"}
    try:
        shutil.copytree(
            task.path,
            to,
            symlinks=True,
            # A .git folder would have the answers in its history.
            ignore=lambda folder, names: [n for n in names if Path(folder, n) in answers or n == ".git"],
        )
        for instance in task.instances:
            shutil.copytree(
                instance.environment, to / "instances" / instance.name / "environment", symlinks=True
            )
        tests = task.hidden_tests.folder.name if task.hidden_tests else "tests"
        for name, made in seals.items():
            save((to / "instances" / name / "tests" if name else to / tests) / SEAL_FILE, made)
    except OSError as error:
        shutil.rmtree(to, ignore_errors=True)
        raise InputError(f"{to} cannot be written: {error.strerror or error}.") from error
    return list(seals[""].files)


def _seal_of(solver: _Solver) -> Seal:
    result, workdir = solver.solve(), solver.harness.sandboxes.workdir
    if solver.task.hidden_tests and not solver.oracle.verdict(result).passed:
        raise InputError(f"{solver.task.path}: the solution fails the hidden tests. See `coevo check --run`.")
    outputs = {
        posixpath.relpath(path, workdir) if path.startswith(f"{workdir}/") else path: data
        for path, data in solver.outputs(result).items()
    }
    if not outputs:
        raise InputError(f"{solver.task.path}: the solution makes no file, so there is nothing to seal.")
    made = Seal.of(outputs)
    again = solver.outputs(solver.solve())
    if made.score({path: again.get(posixpath.join(workdir, path), b"") for path in outputs}) < 1:
        raise InputError(
            f"{solver.task.path}: the solution's outputs differ from run to run, so no hash fits them."
        )
    return made


@contextmanager
def _solvers(task: Task, settings: Settings) -> Iterator[dict[str, _Solver]]:
    """By the name of the instance. The task's own has none."""
    with temporary_folder() as scratch:
        own = Harness(task, settings, scratch)
        yield {"": _Solver(own), **{each.name: _Solver(own.of_instance(each)) for each in task.instances}}
