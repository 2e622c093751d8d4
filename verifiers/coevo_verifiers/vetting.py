"""What a suite must show before it is locked. Each function gives an objection, or None."""

from coevo_verifiers.suite import Report


def against_nothing(untouched: Report) -> str | None:
    """`untouched` is the suite's report on the inputs alone, with no work done."""
    if untouched.problem or any(result.status == "uncollected" for result in untouched.results):
        cause = untouched.problem or "a file could not be collected"
        return f"With no outputs present, {cause}. Read outputs inside tests, not at import.\n{untouched.log}"
    if skipped := [result.name for result in untouched.results if result.status == "skipped"]:
        return (
            f"A skipped or xfail test never counts as a pass. Make these fail instead: {', '.join(skipped)}"
        )
    if untouched.passed:
        return "The suite passes when no work has been done, so it checks nothing."
    return None


def against_rejected(before: Report, after: Report) -> str | None:
    """The old and the deepened suite's reports on outputs that the oracle rejected."""
    names = {result.name for result in after.results}
    if lost := [result.name for result in before.results if result.name not in names]:
        return f"Earlier tests must stay, but these no longer run: {', '.join(lost)}\n{after.log}"
    known = {result.name for result in before.results}
    if broken := [failure.name for failure in after.failures if failure.name in known]:
        return f"The new files break earlier tests: {', '.join(broken)}\n{after.log}"
    if not any(failure.status == "failed" for failure in after.failures):
        return f"No new test fails on the rejected outputs.\n{after.log}"
    return None
