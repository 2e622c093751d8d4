"""The tests that take no model: a skill's own tests/, and the suite that it was frozen with."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from coevo.files import Tree
from coevo.harness.graders.regressions import recheck, run_regression
from coevo.runs.regressions import OWN_TESTS, Regression
from coevo.runs.scores import Rate
from coevo.skill.load import Skill
from coevo.testing.records import Kind, NotRun, Part, SkillTest
from coevo.testing.session import Session
from coevo.testing.subject import Subject
from coevo.testing.trigger_sets import trigger_files
from coevo_verifiers.suite import Report

WOULD_RUN = NotRun(cause="left out", reason="It would run, with no model.")
_LONGEST_LOG = 2000


def own_tests(subject: Subject, earlier: Skill | None, session: Session) -> Part | None:
    """The earlier version is held to its own, so that a new test that fails is not taken for an old one."""

    def run(files: Tree) -> Report | None:
        tests = next(iter(Regression.of("", files, {}).values()), None)
        return run_regression(tests, files, session.settings) if tests else None

    files = subject.skill.files
    if not Regression.of("", files, {}):
        if not any(name.startswith(OWN_TESTS) for name in files.keys() - trigger_files(files)):
            return None
        why = NotRun(cause="missing", reason="It has no test_*.py or *_test.py, and only pytest is run.")
        return Part.not_run("tests", [OWN_TESTS], why)
    return _part("tests", OWN_TESTS, run, subject, earlier, session)


def frozen_suite(subject: Subject, earlier: Skill | None, session: Session) -> Part | None:
    """A suite that takes an agent is run with the cases."""
    if not ((frozen := subject.frozen) and (frozen.suite or subject.run)):
        return None
    name = f"the suite of {frozen.manifest.task.name}" if frozen.suite else "the cases of its run"
    if not (task := subject.task):
        return Part.not_run("suite", [name], NotRun(cause="missing", reason=subject.why_no_task))
    if not (frozen.suite and frozen.manifest.command):
        return None
    if withheld := [f"--secret {v}" for v in frozen.manifest.variables if v not in session.settings.secrets]:
        return Part.not_run(
            "suite", [name], NotRun(cause="missing", reason=f"It needs {' '.join(withheld)}.")
        )

    def run(files: Tree) -> Report:
        return recheck(replace(frozen, files=files), task, session.settings)

    return _part("suite", name, run, subject, earlier, session)


def _part(
    kind: Kind,
    name: str,
    run: Callable[[Tree], Report | None],
    subject: Subject,
    earlier: Skill | None,
    session: Session,
) -> Part:
    if not session.opened:
        return Part.not_run(kind, [name], WOULD_RUN)
    report = run(subject.skill.files)
    assert report is not None
    tests = list(_tests(kind, report))
    if earlier and any(test.fails for test in tests):
        old = report if earlier.files == subject.skill.files else run(earlier.files)
        before = {test.name: test.status for test in _tests(kind, old)} if old else {}
        for number, test in enumerate(tests):
            was = before.get(test.name)
            tests[number] = test.model_copy(
                update={"before": was, "tolerated": test.status == was == "failed"}
            )
    if report.problem:  # never tolerated, since it could hide any other failure
        detail = f"{report.problem}\n{(report.skill_log or report.log)[-_LONGEST_LOG:]}".strip()
        tests.append(SkillTest(name=name, status="failed", detail=detail))
    passes = Rate.among([test.status == "passed" for test in tests if test.status != "not run"])
    return Part(kind=kind, tests=tuple(tests), by_code=passes)


def _tests(kind: Kind, report: Report) -> Iterator[SkillTest]:
    """An author may skip a test. A frozen suite skipped none when the skill passed it."""
    for test in report.results:
        if test.status == "skipped" and kind == "tests":
            yield SkillTest.not_run(test.name, NotRun(cause="left out", reason=test.message or "Skipped."))
        elif test.status == "passed":
            yield SkillTest(name=test.name, status="passed")
        else:
            yield SkillTest(name=test.name, status="failed", detail=test.message or test.status)
