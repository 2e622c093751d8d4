"""What several steps do: grading a stored candidate, locking a suite, and recording a failure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from coevo.engine.routes import Rules, needs_new_draft
from coevo.engine.state import Attempt, Failure, Score, State
from coevo.files import Tree, digest, walk
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Case
from coevo.harness.graders.examples import name_of
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import EXAMPLE, PROBE, merged
from coevo.harness.rollout import Rollout
from coevo.harness.suite_validator import SuiteValidator
from coevo.models.reply import Cursor
from coevo.research.searches import on_record
from coevo.roles.generator import failure_report
from coevo.roles.search_tool import label
from coevo.roles.setup import Outputs
from coevo.runs.folder import RunFolder
from coevo.runs.starting_skill import PriorWork
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed
from coevo.store import load, save, write_atomically
from coevo_verifiers.suite import Report


@dataclass(frozen=True)
class Grading:
    run: RunFolder
    harness: Harness
    all_examples: Sequence[Case]
    prior: PriorWork
    oracle: OracleGrader | None

    def examples(self, state: State) -> list[Case]:
        """Those that no feedback has contradicted."""
        retired = {name for feedback in state.feedback for name in feedback.retired}
        return [example for example in self.all_examples if name_of(example) not in retired]

    def validator(self, state: State) -> SuiteValidator:
        return SuiteValidator(self.harness, self.examples(state), self._anchors, bool(state.cases))

    def installed(self, attempt: Attempt) -> Installed:
        return Installed(self.run.candidate(attempt.number), self.run.skill_dir(attempt.number))

    def result(self, attempt: Attempt) -> Snapshot:
        return Snapshot(self.run.trial(attempt.number))

    def showing(self, result: Snapshot) -> Outputs:
        return partial(self.harness.show, result=result)

    def grade(self, suite: Tree, attempt: Attempt, result: Snapshot) -> Report:
        rollout = Rollout(CommandAgent(), self.installed(attempt), result)
        return SuiteGrader(self.harness, suite).grade(rollout)

    def scored(self, state: State, attempt: Attempt) -> tuple[State, Report]:
        report, suite = load(self.run.probes(attempt.number), Report), self.run.suite(state.suite)
        if suite and not state.only_on_cases(attempt):
            report = merged(self.grade(suite, attempt, self.result(attempt)), report, suite)
        save(self.run.check(attempt.number, state.suite), report)
        sound = not any(failure.name.startswith(PROBE) for failure in report.failures)
        score = Score(state.suite, report.passing, len(report.results), report.passed, sound)
        return state.with_attempt(replace(attempt, score=score)), report

    def _anchors(self) -> set[str]:
        passages = (passage for findings in on_record(self.run.searches) for passage in findings.passages)
        files = (path for folder in self.harness.task.visible_folders for path in walk(folder))
        return {*map(label, passages), *(file.name for file in files if file.is_file())}


def latest_report(state: State, run: RunFolder) -> Report:
    return load(run.check(state.attempt.number, state.suite), Report)


def contestable(state: State, run: RunFolder, rules: Rules) -> list[str]:
    """The failed tests that an appeal may name. An example is never one."""
    failed = state.suite and state.failure and state.failure.kind in ("tests", "memorised")
    if not failed or state.appeals - state.since.appeals >= rules.max_appeals:
        return []
    names = (failure.name for failure in latest_report(state, run).failures)
    return [name for name in names if not name.startswith(EXAMPLE) and name not in state.attempt.upheld]


def lock(state: State, run: RunFolder, suite: Tree | None, cursor: Cursor) -> State:
    if suite is None or (state.suite and suite == run.suite(state.suite)):
        return replace(state, tester=cursor)
    authors = (*state.suite_authors, cursor) if cursor != state.tester else state.suite_authors
    run.save_suite(state.suite + 1, suite)
    return replace(state, tester=cursor, suite=state.suite + 1, suite_authors=authors)


def fail(state: State, run: RunFolder, failure: Failure, text: str) -> State:
    """`text` is what the generator is told."""
    write_atomically(run.diagnosis(len(state.past_failures) + 1), text + "\n")
    return replace(state, failure=failure)


def failed_tests(state: State, run: RunFolder, report: Report) -> State:
    names = [failure.name for failure in report.failures]
    by_probes = all(name.startswith(PROBE) and not name.startswith(EXAMPLE) for name in names)
    failure = Failure("memorised" if by_probes and not report.problem else "tests", signature(report))
    return fail(state, run, failure, failure_report("tests", report, diagnosis=None))


def rejected(state: State, run: RunFolder, rules: Rules) -> State:
    """A new draft is shown the old SKILL.md, so that it knows which approach has been tried."""
    state = replace(state, failure=Failure("rejected"))
    body = run.candidate(state.attempt.number).card.body if needs_new_draft(state, rules) else ""
    return fail(state, run, Failure("rejected"), failure_report("rejected", body=body))


def signature(report: Report) -> str:
    failures = (f"{failure.name} {failure.message}" for failure in report.failures)
    return digest(report.problem or "", *(re.sub(r"0x[0-9a-f]+", "", failure) for failure in failures))
