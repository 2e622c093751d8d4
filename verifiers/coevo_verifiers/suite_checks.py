"""What a suite must show before it is trusted. An `against_` function gives an objection, or None."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from coevo_verifiers.suite import Report, TestResult

_BASIS = re.compile(r"(instruction|invariant|computation|anchor)\s*:\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_REJECTION = re.compile(r"\brejected (value|output|answer|result|attempt)|\bowner rejected\b", re.IGNORECASE)
_FEWEST_WORDS = 3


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
    is_caught = any(failure.status == "failed" for failure in after.failures)
    return None if is_caught else f"No new test fails on the rejected outputs.\n{after.log}"


def flaky(repeats: Sequence[Report]) -> set[str]:
    """Test functions whose verdicts, or cases, differ between runs on the same outputs."""
    runs = [{(r.function, r.name, r.status == "passed") for r in report.results} for report in repeats]
    runs = [run for run in runs if run]  # a run that did not finish says nothing of any one test
    return {function for function, _, _ in set().union(*runs) - set.intersection(*runs)} if runs else set()


def never_failing(reports: Sequence[Report]) -> set[str]:
    """Test functions that fail in none of the reports."""
    functions = {result.function for report in reports for result in report.results}
    return functions - {failure.function for report in reports for failure in report.failures}


def basis_faults(results: Iterable[TestResult], instruction: str, anchors: Collection[str]) -> list[str]:
    """A test's `Basis:` line says what it rests on. `anchors` are the passages and files that it may cite."""
    found = {result.function: _basis_fault(result.basis, instruction, anchors) for result in results}
    return [f"{name}: {fault}" for name, fault in found.items() if fault]


def inequality_only_tests(source: str) -> Iterator[str]:
    """Tests that assert nothing but that something differs from a constant."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            claims = [inner.test for inner in ast.walk(node) if isinstance(inner, ast.Assert)]
            if claims and all(map(_denies_a_constant, claims)):
                yield node.name


def _basis_fault(basis: str, instruction: str, anchors: Collection[str]) -> str | None:
    if not (stated := _BASIS.match(basis)):
        return "its docstring has no `Basis: KIND: ...` line"
    kind, text = stated[1].lower(), stated[2]
    if kind == "instruction":
        told = f" {_words(instruction)} "
        pieces = [words for piece in re.split(r"\.\.\.|…", text) if (words := _words(piece))]
        if not pieces or any(f" {piece} " not in told for piece in pieces):
            return f"the task does not say {text!r}. Quote it word for word, and add nothing"
    elif _REJECTION.search(text):
        return "that outputs were rejected is no basis"
    elif kind == "anchor" and not any(anchor in text for anchor in anchors):
        return "an anchor must cite a passage by its label, or one of the task's files by its name"
    elif kind != "anchor" and len(text.split()) < _FEWEST_WORDS:
        return f"say what the {kind} is"
    return None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _denies_a_constant(claim: ast.expr) -> bool:
    match claim:
        case ast.Compare(a, [ast.NotEq()], [b]) | ast.UnaryOp(ast.Not(), ast.Compare(a, [ast.Eq()], [b])):
            return _is_constant(a) or _is_constant(b)
    return False


def _is_constant(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("approx") and node.args:
        node = node.args[0]
    try:
        return bool(ast.literal_eval(node))  # "not empty" and "not zero" are claims of another kind
    except (ValueError, TypeError):
        return False
