"""What a suite must show before it is trusted. An `against_` function gives an objection, or None."""

from collections.abc import Sequence

from coevo_verifiers.suite import Report


def against_nothing(untouched: Report) -> str | None:
    """`untouched` is the suite's report on the inputs alone, with no work done."""
    if untouched.problem or any(result.status == "uncollected" for result in untouched.results):
        cause = untouched.problem or "a file could not be collected"
        return f"With no outputs present, {cause}. Read outputs inside tests, not at import.\n{untouched.log}"
    if skipped := ", ".join(result.name for result in untouched.results if result.status == "skipped"):
        return f"A skipped or xfail test never counts as a pass. Make these fail instead: {skipped}"
    if all(failure.runs_skill for failure in untouched.failures):
        return "No test of the outputs fails when no work has been done, so the suite checks nothing."
    return None


def against_example(name: str, report: Report) -> str | None:
    """`report` is on the example's inputs and its expected files."""
    if report.passed:
        return None
    return (
        f"The example {name!r} is right by definition, but the suite does not accept it. Mend the tests. "
        "Mark one `@pytest.mark.this_instance` only if it is about the task's own inputs and no others.\n"
        f"{report.problem or ''}\n{report.log}"
    )


def against_loss(before: Report, after: Report) -> str | None:
    """The old and the extended suite's reports on the same outputs."""
    now = {result.name: result.status for result in after.results}
    if lost := [result.name for result in before.results if result.name not in now]:
        return f"Earlier tests must stay, but these no longer run: {', '.join(lost)}\n{after.log}"
    if changed := [r.name for r in before.results if (r.status == "passed") != (now[r.name] == "passed")]:
        return f"The new files change the verdicts of earlier tests: {', '.join(changed)}\n{after.log}"
    return None


def against_rejected(after: Report) -> str | None:
    """`after` is the deepened suite's report on outputs that the old suite passed and the oracle did not."""
    if not any(failure.status == "failed" for failure in after.failures):
        return f"No new test fails on the rejected outputs.\n{after.log}"
    return None


def flaky(repeats: Sequence[Report]) -> set[str]:
    """Test functions whose verdicts, or cases, differ between runs on the same outputs."""
    runs = [{(r.function, r.name, r.status == "passed") for r in report.results} for report in repeats]
    runs = [run for run in runs if run]  # a run that did not finish says nothing of any one test
    return {function for function, _, _ in set().union(*runs) - set.intersection(*runs)} if runs else set()


def idle(reports: Sequence[Report]) -> set[str]:
    """Test functions that fail in none of the reports."""
    functions = {result.function for report in reports for result in report.results}
    return functions - {failure.function for report in reports for failure in report.failures}
