"""Each case with its outputs side by side, for any job's folder that holds rollouts. See cases.html."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolz import groupby

from coevo.files import MIB
from coevo.report.outputs import Shown, needs_bytes, shown
from coevo.runs.case_records import (
    ARCHIVE,
    WORK,
    CaseResult,
    Output,
    Work,
    met_with_no_skill,
    results_in,
    within,
)
from coevo.sandbox.snapshot import Snapshot
from coevo.store import load

_FIRST_TRIES = 4_000_000
_OTHER_TRIES = 1_500_000
"""The characters that all of them share, so that a page of any number of cases is quick to open."""
_MOST = 100_000
_LEAST = 300
_LARGEST_FILE = 20 * MIB


@dataclass(frozen=True)
class Try:
    result: CaseResult
    outputs: Sequence[Shown]
    error: str


@dataclass(frozen=True)
class Column:
    label: str
    tries: Sequence[Try]

    @property
    def passed(self) -> int:
        return sum(each.result.passed for each in self.tries)


@dataclass(frozen=True)
class CaseView:
    name: str
    held_out: bool
    request: str
    inputs: Sequence[Shown] | None
    """None if they were too large to keep, or not all text."""
    columns: Sequence[Column]
    met_with_no_skill: Collection[str]
    """Of its expectations."""


def case_views(
    folder: Path,
    arms: Mapping[str, str],
    results: Sequence[CaseResult] | None = None,
    held_out: Collection[str] = (),
) -> list[CaseView]:
    """`arms` are labels by the name of their folders, with the one on trial last. What it fails comes first.

    By default, `results` are all that the folder holds.
    """
    wanted = [each for each in (results_in(folder) if results is None else results) if each.arm in arms]
    cases = [
        _latest(folder, some, list(arms)[-1]) for some in groupby(lambda each: each.case, wanted).values()
    ]
    firsts = sum(each.repeat == 1 for some in cases for each in some)
    first = _share(_FIRST_TRIES, firsts)
    other = _share(_OTHER_TRIES, sum(map(len, cases)) - firsts)
    views = [_view(folder, some, arms, some[0].case in held_out, first, other) for some in cases]

    def order(view: CaseView) -> tuple[bool, bool, str]:
        padded = re.sub(r"\d+", lambda number: number[0].zfill(9), view.name)
        return view.columns[-1].passed == len(view.columns[-1].tries), not view.held_out, padded

    return sorted(views, key=order)


def outputs_at(place: Path, room: int) -> list[Shown]:
    """Of one rollout's folder."""
    return _outputs(place, load(place / WORK, Work), room)


def _share(room: int, count: int) -> int:
    return min(max(room // max(count, 1), _LEAST), _MOST)


def _latest(folder: Path, results: Sequence[CaseResult], last_arm: str) -> list[CaseResult]:
    """Feedback changes a task's own request, and only outputs for one request belong side by side."""

    def recency(some: Sequence[CaseResult]) -> tuple[bool, float]:
        made = max((folder / each.place / WORK).stat().st_mtime for each in some)
        return any(each.arm == last_arm for each in some), made

    by_request = groupby(lambda each: each.place.parts[:-2], results)
    return sorted(max(by_request.values(), key=recency), key=lambda each: each.repeat)


def _view(
    folder: Path,
    results: Sequence[CaseResult],
    arms: Mapping[str, str],
    held_out: bool,
    first: int,
    other: int,
) -> CaseView:
    tries: dict[str, list[Try]] = {arm: [] for arm in arms}
    for result in results:
        work, room = load(folder / result.place / WORK, Work), first if result.repeat == 1 else other
        tries[result.arm].append(Try(result, _outputs(folder / result.place, work, room), work.error))
    given = [Output(path=path, change="added", text=text) for path, text in (work.inputs or {}).items()]
    return CaseView(
        results[0].case,
        held_out,
        work.request if len(work.request) <= first else f"{work.request[:first]} [...]",
        None if work.inputs is None else [shown(each, None, first) for each in within(given, first // 2)],
        [Column(label, tries[arm]) for arm, label in arms.items()],
        {expectation for (_, expectation), is_met in met_with_no_skill(results).items() if is_met},
    )


def _outputs(place: Path, work: Work, room: int) -> list[Shown]:
    paths = {each.path: posixpath.join(work.workdir, each.path) for each in work.outputs if needs_bytes(each)}
    is_kept = paths and (place / ARCHIVE).exists()
    files = Snapshot(place / ARCHIVE).read(set(paths.values()), _LARGEST_FILE) if is_kept else {}
    share = room // max(len(paths), 1)
    return [shown(each, files.get(paths.get(each.path, "")), share) for each in within(work.outputs, room)]
