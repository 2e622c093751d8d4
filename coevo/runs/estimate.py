"""What a run is likely to take. Its route is not known, so these are the ranges of runs that ended well."""

from collections.abc import Iterator, Sequence

from coevo.files import walk
from coevo.models.estimate import RULING, Estimate, Work, choice, rollout
from coevo.settings import Settings
from coevo.task.model import Task, TaskCase

_GENERATOR = Work("generator", (6_000, 25_000), (2, 5))
_TESTER = Work("tester", (7_000, 40_000), (1, 4))  # it mostly works beside the generator
_RESEARCH = Work("researcher", (5_000, 30_000), (2, 6))
_DESCRIPTION = Work("fresh_agent", (2_000, 10_000), (2, 5))
_MOST_READ_BYTES = 60_000
_TIMES_READ = (0.1, 4)
"""How often each author is sent the inputs: what it prints of them comes again with every turn."""
_WRITTEN_CASES = 6
_ARMS = (1.6, 2.6)
"""Each candidate is tried on the cases in view, and up to three arms on the rest."""
_RULINGS = (4, 10)
"""For each rollout, with those that test the judge."""
_REQUESTS = (20, 60)


def input_bytes(task: Task) -> int:
    return sum(
        path.stat().st_size for folder in task.visible_folders for path in walk(folder) if path.is_file()
    )


def estimate_run(task: Task, settings: Settings, size: int, cases: Sequence[TaskCase]) -> Estimate:
    """`size` is that of the files that roles can read, in bytes."""
    works = list(_loop(task, settings, min(size, _MOST_READ_BYTES) / 4))
    if _is_checked(settings) and (cases or task.expectations):
        works += _on_cases(max(len(cases) + task.has_request, _WRITTEN_CASES * task.has_request), settings)
    return Estimate.of(works, settings)


def estimate_written_cases(task: Task, settings: Settings, cases: Sequence[TaskCase]) -> Estimate | None:
    """What is added if the tester finds that the job takes judgement. None where it has no such choice."""
    if task.hidden_tests or cases or task.expectations or settings.replay or not _is_checked(settings):
        return None
    return Estimate.of(_on_cases(_WRITTEN_CASES, settings), settings)


def _is_checked(settings: Settings) -> bool:
    return settings.surrogate and not settings.one_pass


def _loop(task: Task, settings: Settings, input_tokens: float) -> Iterator[Work]:
    drafts = max(settings.drafts, 1 + len(settings.rival_models))
    for author in [_GENERATOR] * drafts + [_TESTER] * _is_checked(settings):
        yield author
        yield Work(author.role, (input_tokens, input_tokens), (0, 0)).times(*_TIMES_READ)
    if settings.search or settings.docs:
        yield _RESEARCH
    if _is_checked(settings):
        yield rollout(settings.agent).times(1, 1 + settings.baseline)
        if not task.hidden_tests if settings.try_description is None else settings.try_description:
            yield _DESCRIPTION if settings.agent == "coevo" else choice(settings.agent).times(*_REQUESTS)


def _on_cases(count: int, settings: Settings) -> Iterator[Work]:
    least, most = (count * settings.rollouts * arms for arms in _ARMS)
    yield rollout(settings.agent).times(least, most, settings.parallel)
    yield RULING.times(least * _RULINGS[0], most * _RULINGS[1], settings.parallel)
