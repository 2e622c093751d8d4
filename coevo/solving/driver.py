"""Reuse a skill; if none fits, create one; if one fails, refine it. Run again, it goes on where it was."""

import filecmp
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coevo.bank.add_skill import register
from coevo.bank.bank import Bank
from coevo.bank.find_skill import Finder
from coevo.bank.records import Use
from coevo.bank.starting_point import bank_for, look_alikes, starting_from
from coevo.engine.driver import resume_run, start_run
from coevo.engine.progress import OnProgress
from coevo.errors import InputError
from coevo.files import digest
from coevo.models.budget import Budget, CapReachedError, Caps
from coevo.models.journal import journals_in
from coevo.models.usage import Usage
from coevo.runs.folder import RunFolder, new_folder
from coevo.runs.prepare import read_task, require_agent, resolve_settings
from coevo.runs.records import Result, TaskReference
from coevo.settings import ADJUSTABLE, Settings
from coevo.solving.records import EVOLUTION, INFO, SOLVED, Solved, SolveInfo
from coevo.solving.reuse import Reuse
from coevo.store import load, locked, require_empty, save, scratch_in
from coevo.task.inline_task import InlineTask, UserFiles
from coevo.task.instruction import split_places
from coevo.task.load import load_task
from coevo.task.model import Task
from coevo.task.repository import is_gits_own

_SHORTLIST = 8


def solve(
    task: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    inputs: str | os.PathLike[str] | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
) -> Solved:
    """Do a task with the bank that `settings` name. With an earlier call's `run_dir`, go on from there.

    With `inputs`, a folder, `task` is the job in words, or a Markdown file.
    """
    settings = settings or Settings.load()
    loaded, inline = read_task(task, UserFiles.of(inputs, None, None), settings)
    bank, folder = bank_for(loaded, settings), RunFolder(Path(run_dir or new_folder(loaded.name)))
    loaded.require_outside(folder.path, "--run-dir")
    if not (folder.path / INFO).exists():
        require_empty(folder.path)
    require_agent(settings := resolve_settings(settings, loaded))
    with locked(folder.path):
        loaded = _written(inline, loaded.name, folder) if inline else loaded
        view = bank.now().at(_info(folder, loaded, bank).bank_state)
        if (file := folder.path / SOLVED).exists() and not (solved := load(file, Solved)).stopped:
            outputs = solved.outputs and folder.path / solved.outputs.relative_to(solved.run_dir)
            places = {"run_dir": folder.path, "outputs": outputs, "patch": solved.patch and folder.patch}
            return solved.model_copy(update=places)  # it may have moved
        with scratch_in(folder.path) as scratch:
            finder = replace(Finder.of(bank), view=view)
            solved = _Solving(loaded, settings, bank, finder, folder, scratch, on_progress).do()
        save(file, solved)
        return solved


def _written(inline: InlineTask, name: str, folder: RunFolder) -> Task:
    """As the folder's own task. To go on, the words and the inputs must be the same as then."""
    own = folder.own_task / name
    if not (folder.path / INFO).exists():
        return load_task(inline.write(own))
    given = {own / at: file for at, file in inline.files.items() if not file.is_relative_to(folder.path)}
    given |= {own / at: own / at for at in inline.links if (own / at).is_file()}
    files = filter(Path.is_file, own.glob("environment/**/*"))
    taken = {path for path in files if not is_gits_own(path.relative_to(own).as_posix())}
    if not taken:
        raise _begun_otherwise(folder)
    task = load_task(own)
    same_words = task.instruction == inline.instruction
    if inline.history and not task.repository:  # format 1 took a checkout for a plain folder
        given = {path: file for path, file in given.items() if path in taken}
        same_words = split_places(task.instruction)[0] == split_places(inline.instruction)[0]
    if not (same_words and taken == given.keys() and all(filecmp.cmp(*pair) for pair in given.items())):
        raise _begun_otherwise(folder)
    return task


def _begun_otherwise(folder: RunFolder) -> InputError:
    return InputError(f"{folder.path} was begun with another task or bank. Name another --run-dir.")


def _info(folder: RunFolder, task: Task, bank: Bank) -> SolveInfo:
    file, reference = folder.path / INFO, TaskReference(name=task.name, digest=task.digest())
    if not file.exists():
        save(file, SolveInfo(task=reference, bank_state=bank.now().commit))
    info = load(file, SolveInfo)
    if info.task != reference or not bank.now().git.tip(str(info.bank_state)):
        raise _begun_otherwise(folder)
    return info


@dataclass(frozen=True)
class _Solving:
    task: Task
    settings: Settings
    bank: Bank
    finder: Finder
    """In the bank as it was when the work began."""
    folder: RunFolder
    scratch: Path
    on_progress: OnProgress | None

    def do(self) -> Solved:
        name = None
        try:
            if shortlist := self._shortlist():
                reuse = Reuse(self.task, self.settings, self.folder.path, self.scratch)
                name = reuse.choose(shortlist)
            if name is None:
                return self._evolve(None)
            verdict = reuse.use(self.finder.view.require(name), self.finder.view.memory(name))
            self._remember(name, verdict.note, verdict.passed, on_its_word=verdict.outcome == "unchecked")
            # In open mode, nothing follows from what hidden tests say.
            if verdict.passed or (verdict.oracle_calls and self.settings.mode == "open"):
                facts = {"outcome": verdict.outcome, "reason": verdict.reason, "remembered": verdict.note}
                return self._solved(
                    way="reused", skill=name, passed=verdict.passed, notes=reuse.notes, **facts
                )
            return self._evolve(name, verdict.reason, verdict.oracle_calls)
        except CapReachedError as error:
            facts = {"outcome": "unverified", "reason": str(error)}
            return self._solved(way="reused", skill=name, passed=False, stopped=True, **facts)

    def _shortlist(self) -> dict[str, str]:
        """Descriptions by name."""
        near = (found.entry for found in self.finder.find(self.task.instruction, _SHORTLIST))
        return {entry.name: entry.description for entry in near if self.finder.view.is_usable(entry.name)}

    def _evolve(self, name: str | None, problem: str = "", oracle_calls: int = 0) -> Solved:
        """Refine the skill that had the problem or, with no name, create one."""
        result = register(self._run(name, problem, oracle_calls))
        shutil.rmtree(self.folder.outputs, ignore_errors=True)
        if self._evolution.outputs.exists():
            shutil.copytree(self._evolution.outputs, self.folder.outputs)
        self.folder.patch.unlink(missing_ok=True)
        if result.patch:
            shutil.copy(result.patch, self.folder.patch)
        way, note = "refined" if name else "created", ""
        if result.banked and result.banked.ok:
            note = f"Version {result.banked.version} was {way} for the task {self.task.name}."
            name = result.banked.name
            self._remember(name, note, passed=True)
        facts = result.model_dump(include={"outcome", "reason", "stopped", "notes"})
        return self._solved(way=way, skill=name, passed=result.passed, remembered=note, **facts)

    def _run(self, name: str | None, problem: str, oracle_calls: int) -> Result:
        settings, used = self.settings, Usage.in_journals([self.folder.journal])
        Budget().open(Caps.of(settings), used).check()
        left = {
            "max_tokens_total": settings.max_tokens_total - used.capped_tokens,
            "max_cost": settings.max_cost - used.cost,
        }
        settings = settings.updated({**left, "replay": settings.replay and settings.replay / EVOLUTION})
        if self._evolution.info_file.exists():
            if settings.replay and not self._evolution.info().settings.replay:
                raise InputError(f"{self.folder.path} began with a live model. Replay in a new --run-dir.")
            return resume_run(self._evolution, settings.model_dump(include=set(ADJUSTABLE)), self.on_progress)
        shutil.rmtree(self._evolution.path, ignore_errors=True)
        prior = starting_from(self.finder.view, self.task, name, problem, oracle_calls)
        prior = replace(prior, look_alikes=look_alikes(self.finder, self.task))
        return start_run(self.task, settings, self._evolution, prior, self.on_progress)

    def _remember(self, name: str, note: str, passed: bool, on_its_word: bool = False) -> None:
        """Once, however often the work is taken up again."""
        key = digest(str(self.folder.path), str(self.finder.view.commit), str(passed))[:16]
        use = Use(id=key, name=name, passed=passed, source="solve", model_labelled=on_its_word)
        with self.bank.changing(f"Record a use of {name}") as change:
            if change.view.file(use.path) is None:
                change.save(use.path, use)
                change.add_notes(name, [note])

    def _solved(self, **facts: Any) -> Solved:
        usage = Usage.in_journals([self.folder.journal, *journals_in(self._evolution.path)])
        return Solved(
            **facts,
            outputs=self.folder.outputs if any(self.folder.outputs.glob("*")) else None,
            patch=self.folder.patch if self.folder.patch.exists() else None,
            model_calls=usage.calls,
            tokens=usage.tokens,
            cost=usage.cost,
            run_dir=self.folder.path,
        )

    @property
    def _evolution(self) -> RunFolder:
        return RunFolder(self.folder.path / EVOLUTION)
