"""Trying a suite on what it must accept and what it must refuse."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from coevo.files import Tree
from coevo.harness.case import Case
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot
from coevo_verifiers import suite_checks
from coevo_verifiers.hardcoding import find_hardcoded
from coevo_verifiers.mutants import Mutant, gross_mutations, mutants

REPEATS = 3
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
        untouched = SuiteGrader(self.harness, suite).check(None)
        if objection := suite_checks.against_nothing(untouched):
            return objection
        instruction = self.harness.task.instruction
        if faults := suite_checks.basis_faults(untouched.results, instruction, self.anchors()):
            return "Each test needs a basis.\n" + "\n".join(faults)
        return next(filter(None, (self._against(suite, example) for example in self.examples)), None)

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

    def unfit_tests(self, suite: Tree, result: Snapshot) -> tuple[dict[str, str], bool]:
        """Tests that are flaky or never fail, each with the reason; and whether the outputs pass."""
        outputs, grader = self.harness.outputs_of(result), SuiteGrader(self.harness, suite)
        reports = grader.check_repeatedly(result, REPEATS, then=[dict.fromkeys(outputs)])
        unfit = dict.fromkeys(sorted(suite_checks.flaky(reports[:REPEATS])), _FLAKY)
        allows_guards = self.allows_guards or self.harness.sandboxes.services  # whose state no mutant alters
        if outputs and not allows_guards and suite_checks.never_failing(reports):
            changes = [*gross_mutations(outputs), *({each.path: each.data} for each in mutants(outputs))]
            reports += grader.check_mutated(result, changes)
            unfit |= dict.fromkeys(sorted(suite_checks.never_failing(reports)), _NEVER_FAILS)
        return unfit, reports[0].passed

    def survivors(self, suite: Tree, result: Snapshot, tried: Sequence[Mutant]) -> list[Mutant]:
        changes = [{mutant.path: mutant.data} for mutant in tried]
        reports = SuiteGrader(self.harness, suite).check_mutated(result, changes, "-x")
        return [mutant for mutant, report in zip(tried, reports, strict=True) if report.passed]
