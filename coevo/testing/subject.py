"""One skill under test: its files, its evidence and task if it is frozen, and the cases that it has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from coevo.errors import InputError, some
from coevo.files import Tree
from coevo.runs.case_records import CaseList
from coevo.runs.folder import RunFolder
from coevo.runs.frozen import Frozen, evidence_dir, examine, is_frozen, run_of, task_of
from coevo.runs.run_cases import as_listed, as_written, given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.settings import Settings
from coevo.skill.load import Skill, load_skill, place_of
from coevo.task.cases import ANY_RESULT, OWN, distinct
from coevo.task.evals import examine_evals, read_evals
from coevo.task.load import load_task
from coevo.task.model import Task, TaskCase


@dataclass(frozen=True)
class CaseGroup:
    """Cases that share a task."""

    cases: Sequence[TaskCase]
    task: Task | None = None
    suite: Tree = field(default_factory=dict)
    appeals: CaseList = field(default_factory=CaseList)


@dataclass(frozen=True)
class Subject:
    path: Path
    settings: Settings
    named_task: Path | None = None
    own_files: Sequence[Path] = ()
    """What the command itself writes, which is no part of a skill that it lies in."""

    @cached_property
    def skill(self) -> Skill:
        skill, place = load_skill(self.path), place_of(self.path)
        own = tuple(f"{p.relative_to(place).as_posix()}/" for p in self.own_files if p.is_relative_to(place))
        return replace(skill, files={n: f for n, f in skill.files.items() if not f"{n}/".startswith(own)})

    @property
    def frozen(self) -> Frozen | None:
        return self._examined[0]

    @cached_property
    def task(self) -> Task | None:
        """A frozen skill's, if it can be found."""
        if not (self.frozen and (path := self.named_task or task_of(self.path)) and path.exists()):
            return None
        task, summary = load_task(path, self.settings.allow_env), self.frozen.manifest.summary
        has_feedback = task.path.is_relative_to(evidence_dir(self.path))
        return task.given(self.settings.secrets, [] if has_feedback else [f.words for f in summary.feedback])

    @property
    def why_no_task(self) -> str:
        assert self.frozen is not None
        path, name = self.named_task or task_of(self.path), self.frozen.manifest.task.name
        if path:
            return f"Its task, {name}, is not at {path}. Say where it is with --task FOLDER."
        return (
            f"The inputs of its task, {name}, are not in its evidence. Name that task with --task FOLDER, "
            "or export the skill with --with-inputs."
        )

    @cached_property
    def run(self) -> RunFolder | None:
        """The run whose cases are this skill's. One that feedback has replaced had others."""
        run = run_of(self.path) if self.frozen else None
        return run if run and place_of(self.path).parent == run.frozen and run.cases().cases else None

    @property
    def suite_needs_an_agent(self) -> bool:
        return bool(self.frozen and self.frozen.suite and not self.frozen.manifest.command)

    def notes(self) -> Iterator[str]:
        frozen, changes = self._examined
        if changes:
            folder = f"{place_of(self.path)}/"
            edits = [change.removeprefix(folder).partition(" since ")[0] for change in changes]
            yield f"It was edited after it was frozen ({some(edits)}), so its evidence no longer holds."
        if frozen and not (summary := frozen.manifest.summary).passed:
            yield f"It did not pass when it was frozen: {summary.reason}."
        with suppress(InputError):  # it is told where the cases are run
            yield from examine_evals(self.skill.files, "Warning").warnings

    def case_groups(self) -> list[CaseGroup]:
        own, suite = read_evals(self.skill.files, self.path), self.frozen.suite if self.frozen else {}
        if self.run and self.task:
            return [CaseGroup(_with_edits(self.run, self.task, own), self.task, suite, self.run.cases())]
        groups = [CaseGroup([_checked(case) for case in own])] if own else []
        if self.task and self.suite_needs_an_agent:
            case = TaskCase(OWN, "task", expectations=self.task.expectations)
            groups.append(CaseGroup([case], self.task, suite))
        return groups

    @cached_property
    def _examined(self) -> tuple[Frozen | None, list[str]]:
        return examine(self.path) if is_frozen(self.path) else (None, [])


def _with_edits(run: RunFolder, task: Task, own: Sequence[TaskCase]) -> list[TaskCase]:
    """The run's cases. Those that the skill has gained or changed since are as the skill has them."""
    share = run.info().settings.held_out
    given = given_cases(task, PriorWork.of(run), share)
    known = {case.request: replace(case, name="", held_out=False) for case in given}
    edited = {
        case.request: _checked(case)
        for case in own
        if replace(case, name="", held_out=False) != known.get(case.request)
    }
    listed = as_listed(run.cases(), as_written(run, task, given, share))
    return list(distinct([*(case for case in listed if case.request not in edited), *edited.values()]))


def _checked(case: TaskCase) -> TaskCase:
    is_checked = case.expectations or case.tests or case.expected
    return case if is_checked else replace(case, expectations=(ANY_RESULT,))
