"""A skill's cases: an agent does each several times, with the skill and with its earlier version."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from toolz import groupby

from coevo.files import digest, digest_folder, digest_tree
from coevo.harness.case_runner import CaseRunner
from coevo.harness.graders.judge import usable_ruling
from coevo.harness.harness import Harness
from coevo.models.journal import ROLLOUTS
from coevo.pip_requirements import requirement_errors
from coevo.runs.case_records import WORK, CaseResult, difference, tally
from coevo.runs.starting_skill import as_candidate
from coevo.skill.candidate import Installed
from coevo.skill.files import without_cases
from coevo.skill.load import Skill
from coevo.skill.rules import slug
from coevo.store import temporary_folder
from coevo.task.model import TaskCase
from coevo.testing.find import shown
from coevo.testing.records import Amount, NotRun, Part, SkillTest
from coevo.testing.session import Session
from coevo.testing.subject import CaseGroup
from coevo.testing.trigger_sets import trigger_files
from coevo.testing.verdicts import by_majority, compared, first_not_run, lost_checks

_NO_RULING = NotRun(
    cause="unavailable", reason="The judge gave no usable ruling. It is asked again next time."
)
_NO_CHECK = NotRun(cause="missing", reason="No check applies to it.")
_LONGEST_NAME = 32


@dataclass(frozen=True)
class _Runner(CaseRunner):
    folders: Mapping[str, Path] = field(default_factory=dict)
    """By case."""

    def place(self, case: TaskCase, arm: str, repeat: int) -> Path:
        return self.folders[case.name] / arm / str(repeat)


@dataclass(frozen=True)
class _Try:
    case: TaskCase
    arm: str
    repeat: int
    cached: Amount
    uncached: Amount


Results = Mapping[tuple[str, str], Sequence[CaseResult | NotRun]]
"""By case and arm."""


def run_cases(groups: Sequence[CaseGroup], skill: Skill, earlier: Skill | None, session: Session) -> Part:
    """Two versions that an agent cannot tell apart are one arm."""
    versions = [_as_installed(each) for each in (skill, earlier) if each]
    arms = [f"{v.slug[:_LONGEST_NAME]}-{digest(v.slug, v.digest, session.agent_key)[:12]}" for v in versions]
    plans = [_Plan(group, dict(zip(arms, versions, strict=True)), session) for group in groups]
    tries = [each for plan in plans for each in plan.tries]
    cached, uncached = sum((t.cached for t in tries), Amount()), sum((t.uncached for t in tries), Amount())
    by_case = groupby(lambda each: each.case.name, tries)
    if not session.opened:
        due = {name: sum((each.uncached for each in some), Amount()) for name, some in by_case.items()}
        tests = map(SkillTest.forecast, due, due.values())
        return Part(kind="cases", tests=tuple(tests), cached=cached, uncached=uncached)
    if uncached.rollouts:
        session.require_model("fresh_agent")
    if uncached.rulings:
        session.require_model("judge")
    results = {key: some for plan in plans for key, some in plan.results().items()}
    part = _graded(results, list(by_case), arms, session.folder)
    return part.model_copy(update={"cached": cached, "uncached": uncached})


@dataclass(frozen=True)
class _Plan:
    group: CaseGroup
    arms: Mapping[str, Skill]
    session: Session
    _done: Iterator[int] = field(default_factory=lambda: count(1))

    @cached_property
    def tries(self) -> list[_Try]:
        """Arms come side by side, so that a cap or a provider's bad hour hits them alike."""
        cases, repeats = self.group.cases, range(1, self.session.settings.rollouts + 1)
        return [self._looked_up(case, arm, n) for case in cases for n in repeats for arm in self.arms]

    def results(self) -> Results:
        work, group = self.session.work, self.group
        harness = Harness(group.task, work.settings, work.scratch) if group.task else self.session.harness
        runner = _Runner(
            harness,
            work.path,
            lambda place: work.part(place).client(),
            group.suite,
            group.appeals,
            self._judge_key,
            asks_again=True,
            folders=self._folders,
        )
        with temporary_folder(work.scratch) as folder:
            skills = {arm: self._install(arm, harness, folder) for arm in self.arms}
            done = runner.side_by_side(partial(self._result, runner, skills), self.tries)
        pairs = groupby(lambda pair: (pair[0].case.name, pair[0].arm), zip(self.tries, done, strict=True))
        return {key: [result for _, result in some] for key, some in pairs.items()}

    def _install(self, arm: str, harness: Harness, folder: Path) -> Installed:
        with requirement_errors(self.arms[arm].name):
            candidate = as_candidate(self.arms[arm])
            if any(each.arm == arm and each.uncached.rollouts for each in self.tries):
                harness.sandboxes.python.install(candidate.requirements)
        return Installed.write(candidate, folder / arm)

    def _result(self, runner: CaseRunner, skills: Mapping[str, Installed], job: _Try) -> CaseResult | NotRun:
        work = partial(runner.result, job.case, job.arm, job.repeat, skills[job.arm])
        if not job.uncached:
            return self.session.trying(work)
        if not isinstance(result := self.session.paying(job.case.request or job.case.name, work), NotRun):
            status = "passed" if result.passed else "failed" if result.judged else "unjudged"
            version = "" if job.arm == next(iter(self.arms)) else ", earlier version"
            what = f"{self.arms[job.arm].slug}, {job.case.name}, rollout {job.repeat}{version}"
            self.session.on_progress(f"{next(self._done)}/{self._to_pay} {status} {what}")
        return result

    def _looked_up(self, case: TaskCase, arm: str, repeat: int) -> _Try:
        folder = self.session.folder / (place := self._folders[case.name] / arm / str(repeat))
        made = self.session.is_kept(place) and (folder / WORK).exists()
        rulings = (
            usable_ruling(folder, text, case.description, self._judge_key) for text in case.expectations
        )
        ruled = sum(file.exists() for file in rulings) if made else 0
        uncached = Amount(rollouts=int(not made), rulings=len(case.expectations) - ruled)
        return _Try(case, arm, repeat, Amount(rollouts=int(made), rulings=ruled), uncached)

    @cached_property
    def _folders(self) -> dict[str, Path]:
        """They go by what the agent is given, and not by a case's name, which may be only its number."""
        task, folders, taken = self.group.task, {}, Counter[str]()
        shared = [_digest(task.environment.folder), task.config.model_dump_json()] if task else []
        for case in self.group.cases:
            request = case.request or (task.instruction if task else "")
            given = digest(request, digest_tree(case.inputs), _digest(case.environment), *shared)
            taken[name := f"{slug(request[:_LONGEST_NAME])}-{given[:12]}"] += 1
            folders[case.name] = Path(ROLLOUTS, name if taken[name] == 1 else f"{name}-{taken[name]}")
        return folders

    @cached_property
    def _judge_key(self) -> str:
        return digest(self.session.key("judge"), _digest(self.group.task.sample if self.group.task else None))

    @cached_property
    def _to_pay(self) -> int:
        return sum(bool(each.uncached) for each in self.tries)


def _digest(folder: Path | None) -> str:
    return digest_folder(folder) if folder else ""


def _as_installed(skill: Skill) -> Skill:
    shown = without_cases(skill.files)
    return replace(skill, files={name: shown[name] for name in shown.keys() - trigger_files(shown)})


def _graded(results: Results, cases: Sequence[str], arms: Sequence[str], folder: Path) -> Part:
    now, *before = ([_test(name, results[name, arm], folder) for name in cases] for arm in arms)
    new, *old = (
        tuple(each for name in cases for each in results[name, arm] if isinstance(each, CaseResult))
        for arm in arms
    )
    counted = tally(new)
    part = Part(
        kind="cases", tests=tuple(now), by_code=counted.by_code, by_model=counted.by_model, rollouts=new
    )
    if not before:
        return part
    found = difference(new, old[0]) if arms[0] != arms[1] else None
    tries = (_verdict(each) for some in results.values() for each in some)
    unfinished = first_not_run(each for each in tries if each is not _NO_CHECK)
    earlier = old[0] if arms[0] != arms[1] else ()
    tests = compared(now, before[0], found, unfinished, lost_checks(new, earlier))
    return part.model_copy(update={"tests": tuple(tests), "difference": found, "earlier_rollouts": earlier})


def _verdict(result: CaseResult | NotRun) -> bool | NotRun:
    if isinstance(result, NotRun):
        return result
    return result.passed if result.judged else _NO_RULING if result.checks else _NO_CHECK


def _test(name: str, tries: Sequence[CaseResult | NotRun], folder: Path) -> SkillTest:
    failed = [each for each in tries if isinstance(each, CaseResult) and each.failures]
    return by_majority(name, list(map(_verdict, tries)), "\n".join(_failure(failed, len(tries), folder)))


def _failure(failed: Sequence[CaseResult], tries: int, folder: Path) -> Iterator[str]:
    if not failed:
        return
    yield f"{len(failed)} of {tries} rollouts failed."
    if unloaded := sum(result.loaded is False for result in failed):
        yield f"In {unloaded}, the agent never loaded the skill."
    checks = groupby(lambda check: check.name, (check for result in failed for check in result.failures))
    for check, *others in checks.values():
        yield f"- {check.expectation or check.name} (failed in {len(others) + 1}, by {check.by})"
        quote = f' It quotes: "{" ".join(check.quote.split())}"' if check.quote else ""
        yield from (f"  {line}" for line in f"{check.detail}{quote}".splitlines())
    yield f"See {shown(folder / min(failed, key=lambda result: result.score).place)}"
