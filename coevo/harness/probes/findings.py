"""What the probes found, and how that joins the suite's report."""

from dataclasses import dataclass

from coevo.files import Tree
from coevo.harness.graders.suite import retired_in
from coevo.runs.records import Check
from coevo.store import Record
from coevo_verifiers.suite import Report, TestResult

PROBE = "coevo::"
EXAMPLE = f"{PROBE}example"
NO_COMMAND = "the skill has no command, and only an agent can apply it"


@dataclass(frozen=True)
class Finding:
    check: Check
    note: str = ""
    """For the user, on what is no fault and may still be a surprise."""


class Findings(Record):
    """candidates/N/checks.json"""

    checks: tuple[Check, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Probe:
    name: str
    test: str
    """What a failure is called among the suite's tests, where it can be appealed."""

    def passed(self, detail: str = "", note: str = "") -> Finding:
        return Finding(Check.ran(self.name, True, detail), note)

    def failed(self, detail: str) -> Finding:
        return Finding(Check.ran(self.name, False, detail))

    def not_run(self, reason: str, note: str = "") -> Finding:
        return Finding(Check.not_run(self.name, reason), note)


STORES_NO_ANSWER = Probe("stores no answer", f"{PROBE}embeds_no_results")
USES_ITS_INPUTS = Probe("uses its inputs", f"{PROBE}uses_its_inputs")
KEEPS_ITS_INPUTS = Probe("keeps its inputs", f"{PROBE}keeps_its_inputs")
WORKS_ELSEWHERE = Probe("works elsewhere", f"{PROBE}works_elsewhere")
REPEATABLE = Probe("repeatable", f"{PROBE}repeatable")
_IN_ORDER = (STORES_NO_ANSWER, USES_ITS_INPUTS, KEEPS_ITS_INPUTS, WORKS_ELSEWHERE, REPEATABLE)
PROBES = {probe.name: probe for probe in _IN_ORDER}


def verdict(name: str, failure: str, remark: str = "", skill_log: str = "") -> Report:
    """A report of one test, which has passed if there is no `failure`."""
    result = TestResult(name=name, status="failed" if failure else "passed", message=failure)
    return Report(results=(result,), log=failure and f"\n{name}{remark}:\n{failure}\n", skill_log=skill_log)


def joined(*reports: Report) -> Report:
    return Report(
        results=tuple(result for report in reports for result in report.results),
        log="".join(report.log for report in reports),
        problem=next((report.problem for report in reports if report.problem), None),
        skill_log=next((report.skill_log for report in reports if report.skill_log), ""),
    )


def merged(ran: Report, probes: Report, suite: Tree) -> Report:
    """The suite's report, with those probes that neither a referee nor feedback has overturned."""
    standing = tuple(result for result in probes.results if result.name not in retired_in(suite))
    return joined(ran, probes.model_copy(update={"results": standing}))
