"""Rolling agents out on many cases side by side, and grading each rollout by code and by the judge.

A rollout's folder keeps its journal, its result and its rulings. What is there is not paid for again.
"""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from coevo.files import File, Tree, digest, digest_folder, digest_tree, read_tree
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.agents.files import FilesAgent
from coevo.harness.case import Case, Files
from coevo.harness.graders.judge import JudgeGrader
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.work import text_of, work_of
from coevo.models.client import Client
from coevo.models.journal import ROLLOUTS
from coevo.models.reply import Cursor
from coevo.roles.fresh_agent import apply
from coevo.runs.case_records import ARCHIVE, RESULT, WORK, CaseCheck, CaseList, CaseResult, Work, name_of
from coevo.runs.folder import TRAJECTORY
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed
from coevo.store import Record, load, load_if_present, save, write_atomically
from coevo.task.model import TaskCase
from coevo_verifiers.expected_files import difference
from coevo_verifiers.suite import NO_TEST, OTHER_INPUTS, OUTPUTS_ONLY, REPLY, Report

T = TypeVar("T")
U = TypeVar("U")
Arms = Mapping[str, Installed | None]
"""By the name of their folders."""

MAX_SAMPLES = 3
_LONGEST_SAMPLE = 6000


class _Checks(Record):
    checks: tuple[CaseCheck, ...]


@dataclass(frozen=True)
class CaseRunner:
    harness: Harness
    folder: Path
    client_at: Callable[[Path], Client]
    """Given a rollout's place in `folder`."""
    suite: Tree = field(default_factory=dict)
    """It is run on every case."""
    appeals: CaseList = field(default_factory=CaseList)
    """It says what they have retired or overturned."""
    judge_key: str = ""
    on_result: Callable[[CaseResult], None] = lambda _: None
    asks_again: bool = False
    """For a ruling that the judge failed to give when it was last asked."""

    def results(self, arms: Arms, cases: Sequence[TaskCase], repeats: int) -> list[CaseResult]:
        """Arms come side by side, so that a provider's bad hour hits them all alike."""
        jobs = product(cases, range(1, repeats + 1), arms)
        return self.side_by_side(lambda job: self.result(job[0], job[2], job[1], arms[job[2]]), jobs)

    def side_by_side(self, work: Callable[[T], U], jobs: Iterable[T]) -> list[U]:
        """After an error no other job begins. Those under way are finished, since they are paid for."""
        with ThreadPoolExecutor(self.harness.settings.parallel) as pool:
            try:
                return list(pool.map(work, jobs))
            finally:
                pool.shutdown(cancel_futures=True)

    def result(self, case: TaskCase, arm: str, repeat: int, skill: Installed | None) -> CaseResult:
        self.rolled_out(case, arm, repeat, skill)
        place = self.place(case, arm, repeat)
        work, checks = self.work(place), tuple(self.checks(case, place))
        key = {"case": case.name, "arm": arm, "repeat": repeat, "place": place, "held_out": case.held_out}
        result = CaseResult(**key, checks=checks, tokens=work.tokens, loaded=work.loaded)
        save(self.folder / place / RESULT, result)
        self.on_result(result)
        return result

    def rolled_out(self, case: TaskCase, arm: str, repeat: int, skill: Installed | None) -> Snapshot:
        if not (self.folder / (place := self.place(case, arm, repeat)) / WORK).exists():
            self._roll_out(case, place, skill)
        return self.snapshot(place)

    def place(self, case: TaskCase, arm: str, repeat: int) -> Path:
        """It changes with the request and the inputs, and not with what is expected."""
        environment = digest_folder(case.environment) if case.environment else ""
        asked = digest(case.request or self.harness.task.instruction, digest_tree(case.inputs), environment)
        return Path(ROLLOUTS, f"{case.name}-{asked[:8]}", arm, str(repeat))

    def work(self, place: Path) -> Work:
        return load(self.folder / place / WORK, Work)

    def snapshot(self, place: Path) -> Snapshot:
        return Snapshot(self.folder / place / ARCHIVE)

    def keep(self, case: TaskCase, place: Path, agent: FilesAgent) -> None:
        """Makes given files the result at `place`, to be graded like any other."""
        if not (self.folder / place / WORK).exists():
            harness = self.harness_for(case)
            rollout = harness.roll_out(agent, None, self.folder / place / ARCHIVE)
            save(self.folder / place / WORK, work_of(harness, rollout))

    def checks(self, case: TaskCase, place: Path, leave_out: Collection[str] = ()) -> Iterator[CaseCheck]:
        """Those by code come first. The judge is asked only as each of the rest is taken."""
        skipped = {*leave_out, *self.appeals.retired}
        yield from (check for check in self._by_code(case, place) if check.name not in skipped)
        wanted = (text for text in case.expectations if name_of(text) not in skipped)
        for check in map(self.judge(case, place).ruling, wanted):
            if reason := self.appeals.overturned.get(f"{place}/{check.name}"):
                changes = {
                    "status": "passed",
                    "detail": f"The referee overturned a fail: {reason}",
                    "quote": "",
                }
                yield check.model_copy(update=changes)
            else:
                yield check

    def judge(self, case: TaskCase, place: Path) -> JudgeGrader:
        return JudgeGrader(
            self.harness_for(case),
            partial(self.client_at, place),
            self.folder / place,
            self.work(place),
            list(self.samples.values()),
            case.description,
            key=self.judge_key,
            asks_again=self.asks_again,
        )

    def harness_for(self, case: TaskCase) -> Harness:
        harness, inputs = self.harness, self.placed(case.inputs)
        if case.source == "instance":
            if case.name not in self._instances:
                self._instances[case.name] = harness.of_instance(case)
            harness = self._instances[case.name]
        environment = harness.task.environment
        if case.source == "example" and inputs and environment.folder and not environment.dockerfile:
            own = (posixpath.join(harness.sandboxes.workdir, p.name) for p in environment.folder.iterdir())
            inputs = {**dict.fromkeys(own), **inputs}
        return harness.on(Case(case.request or harness.task.instruction, inputs, name=case.name))

    def placed(self, files: Tree, reply: bool = False) -> Files:
        """In the working folder. Among outputs, reply.md stands for the `reply`."""
        workdir = self.harness.sandboxes.workdir
        return {
            REPLY if reply and f"/{name}" == REPLY else posixpath.join(workdir, name): file.data
            for name, file in files.items()
        }

    @cached_property
    def samples(self) -> dict[str, str]:
        """The first few of the task's that are text, by name."""
        files = read_tree(folder) if (folder := self.harness.task.sample) else {}
        texts = [(name, text) for name, file in files.items() if (text := text_of(name, file.data))]
        return {name: text[:_LONGEST_SAMPLE] for name, text in texts[:MAX_SAMPLES]}

    @cached_property
    def _instances(self) -> dict[str, Harness]:
        return {}

    def _roll_out(self, case: TaskCase, place: Path, skill: Installed | None) -> None:
        harness, folder = self.harness_for(case), self.folder / place
        setup = harness.role_setup(self.client_at(place))
        agent = fresh_agent(harness.settings.agent, setup, Cursor(role="fresh_agent"), apply(skill))
        rollout = harness.roll_out(agent, skill, folder / ARCHIVE)
        write_atomically(folder / TRAJECTORY, rollout.trace.trajectory(" ".join(place.parts[1:])).as_json())
        save(folder / WORK, work_of(harness, rollout, agent.label))

    def _by_code(self, case: TaskCase, place: Path) -> Sequence[CaseCheck]:
        suite = case_suite(self.suite, case)
        if not (suite or case.expected or case.hidden_tests):
            return ()
        trees = [suite, case.expected, *([case.hidden_tests.files()] if case.hidden_tests else [])]
        file = self.folder / place / "checks" / f"{digest(*map(digest_tree, trees))[:10]}.json"
        if not (known := load_if_present(file, _Checks)):
            checks = self._run_code(replace(case, tests=suite), self.snapshot(place))
            save(file, known := _Checks(checks=tuple(checks)))
        return known.checks

    def _run_code(self, case: TaskCase, result: Snapshot) -> Iterator[CaseCheck]:
        harness = self.harness_for(case)
        if case.tests:
            options = (OUTPUTS_ONLY,) if case.is_the_task else (OUTPUTS_ONLY, OTHER_INPUTS)
            yield from _as_checks(SuiteGrader(harness, case.tests).check(result, *options))
        made = result.read(expected := self.placed(case.expected, reply=True))
        for path, data in expected.items():
            assert data is not None
            yield _check(f"gives {posixpath.basename(path)}", difference(path, data, made.get(path)) or "")
        if case.hidden_tests:
            passed = OracleGrader(harness).verdict(result).passed
            yield _check("hidden tests", "" if passed else "They rejected the result.")


def case_suite(suite: Tree, case: TaskCase) -> Tree:
    """The case's tests are a package, so that a file may have the name of one in the suite."""
    own = {f"case/{name}": file for name, file in case.tests.items()}
    return {**suite, "case/__init__.py": File(b""), **own} if own else suite


def _check(name: str, failure: str) -> CaseCheck:
    return CaseCheck(name=name, by="code", status="failed" if failure else "passed", detail=failure)


def _as_checks(report: Report) -> Iterator[CaseCheck]:
    if report.problem and report.problem != NO_TEST:  # all may be for the task's own inputs
        yield _check("the suite", f"It gave no results: {report.problem}.")
    for test in report.results:
        yield _check(test.name, "" if test.status == "passed" else test.message or test.status)
