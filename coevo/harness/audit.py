"""Testing a task's own hidden tests with its solutions, and sealing its answers. No model is called."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coevo.errors import InputError
from coevo.harness.harness import Harness
from coevo.harness.oracle import Oracle
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.settings import Settings
from coevo.store import save
from coevo.task.model import Task
from coevo.task.sandboxes import SOLVE, instance_task, run_solution, sandboxes_for
from coevo_verifiers.damage import mutants
from coevo_verifiers.oracle import SEAL_FILE
from coevo_verifiers.seal import Seal


@dataclass(frozen=True)
class Audit:
    problems: tuple[str, ...]
    mutants: int = 0
    mutants_caught: int = 0
    survivors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class _Rig:
    """A task, or one of its instances, ready to be solved and judged."""

    def __init__(self, task: Task, settings: Settings, scratch: Path) -> None:
        self.task = task
        self.harness = Harness(sandboxes_for(task, settings, scratch, private=scratch), task)
        self._unconfined = settings.sandbox == "none"
        self._scratch = scratch

    @property
    def oracle(self) -> Oracle:
        return Oracle(self.task, self.harness, self._unconfined)

    def solve(self, script: str = SOLVE) -> Snapshot:
        assert self.task.solution is not None
        archive = Path(tempfile.mkdtemp(dir=self._scratch), "result.tar")
        try:
            ran = run_solution(self.task, self.harness.sandboxes, archive, script)
        except TransferError as error:
            raise InputError(f"{self.task.solution / script}: {error}.") from error
        if not ran.ok:
            raise InputError(f"{self.task.solution / script}: failed ({ran.status}).\n{ran.output[-2000:]}")
        return Snapshot(archive)

    def outputs(self, result: Snapshot) -> dict[str, bytes]:
        return result.read(self.harness.main(self.harness.outputs(result)))

    def accepts(self, script: str) -> bool:
        try:
            return self.oracle.verdict(self.solve(script)).passed
        except InputError:
            return False


def audit(task: Task, settings: Settings) -> Audit:
    """Doing nothing must fail, the solution must pass, and each of solution/wrong/ must fail somewhere."""
    if task.hidden_tests is None:
        with _rigs(task, settings):
            return Audit((), warnings=(f"{task.path}: has no hidden tests, so only its sandbox was tried.",))
    with _rigs(task, settings) as rigs:
        main = rigs[""]
        for rig in rigs.values():
            rig.oracle.on_untouched()
        if not (task.solution and (task.solution / SOLVE).is_file()):
            return Audit(
                (f"{task.path}: has no solution/{SOLVE}, so nothing shows that its tests can pass.",)
            )
        results = {name: rig.solve() for name, rig in rigs.items()}
        problems = []
        for name, rig in rigs.items():
            if not (verdict := rig.oracle.verdict(results[name])).passed:
                what = f"the instance {name}" if name else "the hidden tests"
                problems.append(f"{task.path}: the solution fails {what}.\n{verdict.log[-2000:]}")
        if problems:
            return Audit(tuple(problems))
        for wrong in sorted(task.solution.glob(f"wrong/*/{SOLVE}")):
            if all(rig.accepts(wrong.relative_to(task.solution).as_posix()) for rig in rigs.values()):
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
    with _rigs(task, settings) as rigs:
        seals = {name: _seal_of(rig) for name, rig in rigs.items()}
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


def _seal_of(rig: _Rig) -> Seal:
    result, workdir = rig.solve(), rig.harness.sandboxes.workdir
    if rig.task.hidden_tests and not rig.oracle.verdict(result).passed:
        raise InputError(f"{rig.task.path}: the solution fails the hidden tests. See `coevo check --run`.")
    outputs = {
        posixpath.relpath(path, workdir) if path.startswith(f"{workdir}/") else path: data
        for path, data in rig.outputs(result).items()
    }
    if not outputs:
        raise InputError(f"{rig.task.path}: the solution makes no file, so there is nothing to seal.")
    made = Seal.of(outputs)
    again = rig.outputs(rig.solve())
    if made.score({path: again.get(posixpath.join(workdir, path), b"") for path in outputs}) < 1:
        raise InputError(
            f"{rig.task.path}: the solution's outputs differ from run to run, so no hash fits them."
        )
    return made


@contextmanager
def _rigs(task: Task, settings: Settings) -> Iterator[dict[str, _Rig]]:
    """By the name of the instance. The task's own has none."""
    with tempfile.TemporaryDirectory(prefix="coevo-") as folder:
        scratch = Path(folder)
        tasks = {
            "": task,
            **{instance.name: instance_task(task, instance, scratch) for instance in task.instances},
        }
        yield {name: _Rig(each, settings, scratch) for name, each in tasks.items()}
