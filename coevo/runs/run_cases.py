"""A run's cases with their files: those that the user gave, and those that the tester wrote."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from toolz import unique

from coevo.errors import InputError
from coevo.files import read_tree
from coevo.runs.case_records import CaseList
from coevo.runs.folder import RunFolder
from coevo.runs.starting_skill import PriorWork
from coevo.task.cases import OWN, cases_in, distinct, hold_out
from coevo.task.evals import read_evals
from coevo.task.model import Task, TaskCase


def given_cases(task: Task, prior: PriorWork, share: float) -> list[TaskCase]:
    """Examples are shown and instances are held out. Of those in an evals.json, a share is held out."""
    listed = [case for case in task.cases if case.source == "evals"]
    if prior.skill:
        with suppress(InputError):  # a run that has a task goes on without them, and its notes say so
            listed += read_evals(prior.skill.candidate.files(), prior.skill.origin.name)
    others = (case for case in task.cases if case.source != "evals")
    return [*others, *hold_out(list(unique(listed, key=lambda case: (case.name, case.request))), share)]


def as_written(run: RunFolder, task: Task, given: Sequence[TaskCase], share: float) -> Iterator[TaskCase]:
    written = cases_in(read_tree(run.written_cases) if run.written_cases.exists() else {})
    own = [case for case in written if case.source == "task"] or [TaskCase(OWN, "task")] * task.has_request
    others = hold_out([case for case in written if case.source != "task"], share)
    return distinct([*own, *given, *(each.as_case() for each in task.instances), *others])


def as_listed(listed: CaseList, written: Iterable[TaskCase]) -> list[TaskCase]:
    """Each with all the expectations that hold for it. One that the task has since lost is left out."""
    by_name = {case.name: case for case in written}
    return [
        replace(
            by_name[case.name],
            expectations=tuple(dict.fromkeys([*listed.expectations, *case.expectations])),
            held_out=case.held_out,
        )
        for case in listed.cases
        if case.name in by_name
    ]
