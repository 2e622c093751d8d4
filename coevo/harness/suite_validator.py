"""Trying a suite on what it must accept and what it must refuse."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from toolz import partition_all

from coevo import cores
from coevo.files import Tree, digest_tree
from coevo.harness.case import Case
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo_verifiers import suite_checks
from coevo_verifiers.hardcoding import find_hardcoded
from coevo_verifiers.mutants import Mutant, gross_mutations, mutants
from coevo_verifiers.suite import STOP_AT_A_FAILURE, Report

REPEATS = 3
_FEWEST = 8
"""Mutants that are worth a sandbox of their own."""
_FLAKY = "Its verdict on the same outputs varies."
_NEVER_FAILS = "It passes even when the outputs are deleted, emptied or altered."


@dataclass(frozen=True)
class SuiteValidator:
    harness: Harness
    examples: Sequence[Case]
    anchors: Callable[[], Collection[str]]
    allows_guards: bool = False
    """Where an agent works, a test may guard against what no damage to outputs brings about."""

    def before_outputs(self, suite: Tree) -> str | None:
        """An objection to the suite, if it has earned one."""
        jobs: list[Callable[[], Any]] = [partial(SuiteGrader(self.harness, suite).check, None)]
        jobs += (partial(self._against, suite, example) for example in self.examples)
        untouched, *on_examples = self.harness.side_by_side(jobs)
        self.harness.untouched_reports[digest_tree(suite)] = untouched
        if objection := suite_checks.against_nothing(untouched):
            return objection
        instruction = self.harness.task.instruction
        if faults := suite_checks.basis_faults(untouched.results, instruction, self.anchors()):
            return "Each test needs a basis.\n" + "\n".join(faults)
        return next(filter(None, on_examples), None)

    def _against(self, suite: Tree, example: Case) -> str | None:
        reports = []
        for form in example.forms():
            reports.append(SuiteGrader(self.harness, suite).check_example(form.inputs, form.expected))
            if not suite_checks.against_example(example.name, reports[-1]):
                return None
        return suite_checks.against_example(example.name, max(reversed(reports), key=lambda r: r.passing))

    def with_outputs(self, suite: Tree, result: Snapshot, locked: Tree) -> str | None:
        """An objection to what a tester who has seen `result` has added to the `locked` suite."""
        added = {name: file for name, file in suite.items() if name not in locked}
        for name, file in added.items():
            with suppress(SyntaxError, ValueError):  # collecting the file will say so
                if name.endswith(".py") and (denials := list(suite_checks.inequality_only_tests(file.text))):
                    return f"Say what must hold, and not which value must not: {', '.join(denials)}."
        sources = {name: file.data for name, file in added.items()}
        public = [self.harness.task.instruction, *(file.text for file in locked.values())]
        outputs = self.harness.main_outputs(self.harness.outputs_of(result))
        if copied := next(find_hardcoded(outputs, sources, public), None):
            return f"These outputs may be wrong, so take no expected value from them. {copied}."
        if objection := self.before_outputs(suite):
            return objection
        graders = SuiteGrader(self.harness, locked), SuiteGrader(self.harness, suite)
        before, after = (grader.check_mutated(result, [{}])[0] for grader in graders)
        if objection := suite_checks.against_loss(before, after):
            return objection
        unfit, _ = self.unfit_tests(suite, result)
        old = {case.function for case in before.results}
        return "\n".join(f"{name}: {reason}" for name, reason in unfit.items() if name not in old) or None

    def repeat_ahead(self, suite: Tree, result: Snapshot) -> None:
        """The longest part of `unfit_tests`, which then does not do it again."""
        self._repeats(SuiteGrader(self.harness, suite, is_ahead=True), result)

    def _repeats(self, grader: SuiteGrader, result: Snapshot) -> list[Report]:
        """And a report on the result with its outputs deleted, which may be known already."""
        outputs = self.harness.outputs_of(result)
        known = self.harness.untouched_reports.get(digest_tree(grader.suite))
        if known and all(change.kind == "added" and change.path in outputs for change in result.changes()):
            return [*grader.check_repeatedly(result, REPEATS, then=[]), known]
        return grader.check_repeatedly(result, REPEATS, then=[dict.fromkeys(outputs)])

    def unfit_tests(self, suite: Tree, result: Snapshot) -> tuple[dict[str, str], bool]:
        """Tests that are flaky or never fail, each with the reason; and whether the outputs pass."""
        outputs, grader = self.harness.outputs_of(result), SuiteGrader(self.harness, suite)
        reports = self._repeats(grader, result)
        unfit = dict.fromkeys(sorted(suite_checks.flaky(reports[:REPEATS])), _FLAKY)
        allows_guards = self.allows_guards or self.harness.sandboxes.services  # whose state no mutant alters
        if outputs and not allows_guards and suite_checks.never_failing(reports):
            changes = [*gross_mutations(outputs), *({each.path: each.data} for each in mutants(outputs))]
            reports += grader.check_mutated(result, changes)
            unfit |= dict.fromkeys(sorted(suite_checks.never_failing(reports)), _NEVER_FAILS)
        return unfit, reports[0].passed

    def survivors(self, suite: Tree, result: Snapshot, tried: Sequence[Mutant]) -> list[Mutant]:
        changes = [{mutant.path: mutant.data} for mutant in tried]
        check = partial(SuiteGrader(self.harness, suite).check_mutated, result)
        # With services, a sandbox takes longer to start than mutants do to try.
        size = max(len(changes) if self.harness.sandboxes.services else cores.share_of(len(changes)), _FEWEST)
        shares = (partial(check, share, STOP_AT_A_FAILURE) for share in partition_all(size, changes))
        reports = chain(*self.harness.side_by_side(shares))
        return [mutant for mutant, report in zip(tried, reports, strict=True) if report.passed]
