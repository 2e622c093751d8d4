"""What the generator is told when a candidate falls short. These are its only views of the verdicts."""

from coevo.roles.referee import Ruling
from coevo.roles.templates import render
from coevo.roles.tester import Diagnosis
from coevo_verifiers.suite import Report


def no_skill() -> str:
    return render("failures/no_skill.md")


def crash(status: str, output: str) -> str:
    return render("failures/crash.md", status=status, output=output)


def failed_tests(report: Report, diagnosis: Diagnosis | None) -> str:
    return render("failures/tests.md", report=_without_source(report), diagnosis=diagnosis)


def failed_rehearsal(report: Report, account: str) -> str:
    return render("failures/rehearsal.md", report=_without_source(report), account=account)


def rejected(body: str) -> str:
    """`body` is the skill's own SKILL.md, so that a redraw knows which reading has been tried."""
    return render("failures/rejected.md", body=body)


def lost_appeal(ruling: Ruling) -> str:
    return render("failures/appeal.md", ruling=ruling)


def _without_source(report: Report) -> Report:
    return report.model_copy(update={"log": ""})
