"""Holding a candidate to the tests that the skill it descends from has passed."""

from coevo.files import Tree
from coevo.harness.probes.findings import EXAMPLE
from coevo.harness.recheck import failures, try_case
from coevo.runs.regressions import Regression, Regressions
from coevo.settings import Settings
from coevo_verifiers.suite import Report, TestResult

EARLIER = f"{EXAMPLE}[earlier "


def on_earlier_tests(cases: Regressions, skill: Tree, start: Tree, settings: Settings) -> Report:
    """Each case counts as an example. One of which no test passed with `start` either is left out."""
    results, log, skill_log = [], "", ""
    for key, case in cases.items():
        if (report := _regressions(case, skill, start, settings)) is None:
            continue
        name, message = f"{EARLIER}{key}]", "\n".join(failures(report))
        if message:
            message = f"An earlier use of the skill, {case.title}, no longer works:\n{message}"
            log, skill_log = f"{log}\n{name}:\n{message}\n", skill_log or report.skill_log
        results.append(TestResult(name=name, status="failed" if message else "passed", message=message))
    return Report(results=tuple(results), log=log, skill_log=skill_log)


def _regressions(case: Regression, skill: Tree, start: Tree, settings: Settings) -> Report | None:
    """Some of a skill's own tests may never have passed here, as when they need a network."""
    report = try_case(case, skill, settings)
    if report.passed or case.manifest:
        return report
    if not (before := try_case(case, start, settings)).passing:
        return None
    broken = {test.name for test in before.failures}
    return report.model_copy(update={"results": tuple(t for t in report.results if t.name not in broken)})
