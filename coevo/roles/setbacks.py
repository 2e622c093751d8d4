"""What the generator is told when a candidate falls short. These are its only views of the verdicts."""

from collections.abc import Mapping

from coevo.roles.stage import render
from coevo_verifiers.suite import Report


def no_skill() -> str:
    return render("setbacks/no_skill.md")


def crash(status: str, output: str) -> str:
    return render("setbacks/crash.md", status=status, output=output)


def failed_tests(report: Report, opinion: Mapping[str, str] | None) -> str:
    return render("setbacks/tests.md", report=_without_source(report), opinion=opinion)


def failed_rehearsal(report: Report, account: str) -> str:
    return render("setbacks/rehearsal.md", report=_without_source(report), account=account)


def rejected(body: str) -> str:
    """`body` is the skill's own SKILL.md, so that a redraw knows which reading has been tried."""
    return render("setbacks/rejected.md", body=body)


def _without_source(report: Report) -> Report:
    return report.model_copy(update={"log": ""})
