"""A run's cases: the user's and the tester's, with their expectations as they now stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from coevo.engine.state import Attempt, State
from coevo.errors import InputError, some
from coevo.files import Tree, subtree
from coevo.harness.case_runner import Arms, CaseRunner, case_suite
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.models.client import Client
from coevo.runs.case_records import CaseList, CaseResult, ListedCase
from coevo.runs.folder import RunFolder
from coevo.runs.run_cases import as_listed, as_written
from coevo.skill.candidate import Installed
from coevo.store import replace_folder
from coevo.task.cases import (
    ANY_RESULT,
    CASES,
    EXPECTATIONS,
    REQUEST,
    cases_in,
    expectations_in,
)
from coevo.task.model import TaskCase
from coevo_verifiers import suite_checks
from coevo_verifiers.suite import OTHER_INPUTS, OUTPUTS_ONLY

MAX_WRITTEN = 20


@dataclass(frozen=True)
class Written:
    """What the tester handed in, in its parts."""

    tests: Tree
    words: Tree
    """Its expectations and its cases."""

    @classmethod
    def of(cls, files: Tree) -> Self:
        """A folder in cases/ that has no part of a case is data for the tests."""
        parts = (name.split("/") for name in subtree(files, CASES) if "/" in name)
        names = {name for name, part, *_ in parts if part in (REQUEST, EXPECTATIONS, "input")}
        folders = tuple(f"{CASES}{name}/" for name in names)
        words = {
            name: file for name, file in files.items() if name == EXPECTATIONS or name.startswith(folders)
        }
        tests = {name: file for name, file in files.items() if name not in words}
        return cls(tests if not words or has_tests(tests) else {}, words)

    @property
    def expectations(self) -> tuple[str, ...]:
        return (
            expectations_in(self.words[EXPECTATIONS].text, EXPECTATIONS) if EXPECTATIONS in self.words else ()
        )

    @property
    def cases(self) -> list[TaskCase]:
        return cases_in(self.words)


def has_tests(files: Tree) -> bool:
    names = (name.rpartition("/")[2] for name in files if name.endswith(".py"))
    return any(name.startswith("test_") or name.endswith("_test.py") for name in names)


@dataclass(frozen=True)
class CaseSet:
    run: RunFolder
    harness: Harness
    client: Client
    given: Sequence[TaskCase] = ()
    expectations: Sequence[str] = ()
    """These two are the user's."""

    @property
    def is_asked_for(self) -> bool:
        return bool(self.given or self.expectations)

    def objection(self, written: Written) -> str | None:
        """To the tester's cases. Their tests are tried on their inputs, with no work done."""
        try:
            cases, _ = written.cases, written.expectations
        except InputError as error:
            return str(error)
        if len(cases) > MAX_WRITTEN:
            return f"Write at most {MAX_WRITTEN} cases."
        runner = CaseRunner(self.harness, self.run.path, self.client.part)
        for case in cases:
            if case.source != "task" and not (case.request or case.inputs):
                return f"{CASES}{case.name} needs an {REQUEST} or an input/ of its own."
            if case.tests and not has_tests(case.tests):
                return (
                    f"{CASES}{case.name}: put its inputs in input/. Nothing reads {some(list(case.tests))}."
                )
            suite = case_suite(written.tests, case) if case.tests else {}
            report = suite and SuiteGrader(runner.harness_for(case), suite).check(
                None, OUTPUTS_ONLY, OTHER_INPUTS
            )
            if report and (found := suite_checks.against_nothing(report)):
                return f"In {CASES}{case.name}: {found}"
        return None

    def begin(self, state: State, written: Written) -> State:
        """The first list. A case that nothing would check gets the plainest of expectations."""
        replace_folder(self.run.written_cases, written.words)
        general = tuple(dict.fromkeys([*self.expectations, *written.expectations]))

        def listed(case: TaskCase) -> ListedCase:
            by_code = case.tests or case.expected or case.hidden_tests or (state.suite and not case.request)
            expectations = case.expectations or (() if general or by_code else (ANY_RESULT,))
            facts = {name: getattr(case, name) for name in ("name", "source", "request", "held_out")}
            return ListedCase(**facts, expectations=expectations)

        return self.lock(state, CaseList(cases=tuple(map(listed, self._as_written())), expectations=general))

    def lock(self, state: State, cases: CaseList) -> State:
        if cases == self.run.cases(state.cases):
            return state
        self.run.save_cases(state.cases + 1, cases)
        judged = bool(cases.expectations) or any(case.expectations for case in cases.cases)
        return replace(state, cases=state.cases + 1, judged=judged)

    def cases(self, state: State, held_out: bool) -> list[TaskCase]:
        """Each with all the expectations that hold for it."""
        cases = as_listed(self.run.cases(state.cases), self._as_written())
        return [case for case in cases if case.held_out == held_out]

    def runner(self, state: State) -> CaseRunner:
        suite, listed = self.run.suite(state.suite), self.run.cases(state.cases)
        return CaseRunner(self.harness, self.run.path, self.client.part, suite, listed)

    def arm(self, state: State, attempt: Attempt) -> Arms:
        """A candidate that repeats an earlier one is not tried again."""
        number = next(each.number for each in state.attempts if each.digest == attempt.digest)
        return self.arm_of(number)

    def arm_of(self, number: int) -> Arms:
        return {f"candidate-{number}": Installed(self.run.candidate(number), self.run.skill_dir(number))}

    def results(self, state: State, attempt: Attempt) -> list[CaseResult]:
        """On the cases that the generator may see."""
        visible = self.cases(state, held_out=False)
        return self.runner(state).results(self.arm(state, attempt), visible, self.harness.settings.rollouts)

    def _as_written(self) -> Iterator[TaskCase]:
        return as_written(self.run, self.harness.task, self.given, self.harness.settings.held_out)
