"""The tester writes the suite and diagnoses failures. It sees outputs, and never the skill."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from coevo.agent.blocks import RefusedError, fields, is_yes, items, refuse_for
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.expectations import additions
from coevo.roles.questions import questions_in, without_tests
from coevo.roles.referee import Dispute, dispute, named
from coevo.roles.setup import Outputs, RoleSetup, Submission, previewed, run_role
from coevo.roles.templates import render
from coevo.skill.questions import Question
from coevo_verifiers.mutants import Mutant
from coevo_verifiers.suite import RETIRED, SUITE

T = TypeVar("T")
Validator = Callable[[Tree], str | None]
"""Gives an objection to a suite, or None."""

MAX_GAP = 1000
_ENTRIES = ("summary", "also_right", "found", "kind", "cause", "fix", "gap", "tests", "questions")


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    fix: str
    gap: str | None = None
    """The question to search for, if the failure is a knowledge gap."""
    dispute: Dispute | None = None
    """Set if the tester doubts its own tests."""


@dataclass(frozen=True)
class FeedbackTests:
    suite: Tree
    contradicted: Mapping[str, str]
    """Tests and examples, each with the reason."""
    untestable: str
    """Why no test can check the feedback, if that is so."""
    added: Sequence[tuple[str | None, str]] = ()
    """Expectations, each with its case if it has one."""


@dataclass(frozen=True)
class Tester:
    """Each method gives its work, or None if the tester gave up, and the cursor after it."""

    setup: RoleSetup
    cursor: Cursor
    suite: Tree = field(default_factory=dict)
    outputs: Outputs | None = None
    questions: list[Question] = field(default_factory=list)
    """Those that came with its accepted work."""

    def write_suite(self, validate: Validator, given: int | None = None) -> tuple[Tree | None, Cursor]:
        """The first suite, written before any output exists. It may add to the `given` number of cases."""
        prompt = render("tester/write.md", folder=SUITE, given=given, has_oracle=self.setup.has_oracle)
        return self._run(prompt, lambda work: self._extended(work, validate))

    def diagnose(
        self, log: str, problem: str | None, contestable: Sequence[str], upheld: Sequence[str]
    ) -> tuple[Diagnosis | None, Cursor]:
        """The suite is locked: changes to it are dropped."""
        prompt = render(
            "tester/diagnose.md", log=log, problem=problem, contestable=contestable, upheld=upheld
        )
        return self._run(prompt, lambda work: _diagnosis(work.done, contestable))

    def repair(self, retired: Mapping[str, str], validate: Validator) -> tuple[Tree | None, Cursor]:
        """The suite with tests in the place of those that have just been `retired`, for the reasons given."""
        prompt = render("tester/repair.md", retired=retired)
        return self._run(prompt, lambda work: self._extended(work, validate))

    def harden(
        self, survivors: Sequence[Mutant], validate: Callable[[Tree, Mapping[Mutant, str]], str | None]
    ) -> tuple[tuple[Tree, dict[Mutant, str]] | None, Cursor]:
        """The suite with checks that catch `survivors`, and the reason for each that is right as it is."""

        def accept(work: Submission) -> tuple[Tree, dict[Mutant, str]]:
            lines = fields(work.done, ("summary", "also_right")).get("also_right", "")
            excuses = {
                survivors[int(number) - 1]: reason.strip()
                for numbers, reason in re.findall(r"^[-* ]*(\d[\d, ]*)[:.)] *(\S.*)", lines, re.MULTILINE)
                for number in re.findall(r"\d{1,6}", numbers)
                if 0 < int(number) <= len(survivors)
            }
            return self._extended(work, lambda harder: validate(harder, excuses)), excuses

        return self._run(render("tester/harden.md", survivors=survivors), accept)

    def deepen(self, validate: Validator) -> tuple[Tree | str, Cursor]:
        """The suite with new tests that rejected outputs fail or, if there are none, what to search for."""

        def accept(work: Submission) -> Tree | str:
            said = fields(work.done, ("found", "gap", "questions"))
            return self._extended(work, validate) if is_yes(said, "found") else said.get("gap", "")[:MAX_GAP]

        deeper, cursor = self._run(render("tester/deepen.md"), accept)
        return deeper or "", cursor

    def apply_feedback(
        self,
        words: str,
        existing: Sequence[str],
        expectations: Mapping[str, str],
        cases: Collection[str],
        validate: Callable[[FeedbackTests], str | None],
    ) -> tuple[FeedbackTests | None, Cursor]:
        """Turn feedback into tests, in a new conversation. Any test or expectation may be retired for it."""

        def accept(work: Submission) -> FeedbackTests:
            said = fields(work.done, ("summary", "add", "retire", "untestable"))
            contradicted = dict(_retirements(said.get("retire", ""), [*existing, *expectations]))
            untestable = " ".join(items(said.get("untestable", "")))
            tests = FeedbackTests(self._extended(work), contradicted, untestable, additions(said, cases))
            refuse_for(validate(tests))
            return tests

        values: dict[str, object] = {"has_outputs": bool(self.outputs), "words": words, "existing": existing}
        values |= {"expectations": expectations, "files": previewed(self.suite)}
        prompt = render("tester/feedback.md", folder=SUITE, **values)
        return run_role(self.setup, self.cursor.next_conversation(), self.suite, prompt, accept, self.outputs)

    def _run(self, prompt: str, accept: Callable[[Submission], T]) -> tuple[T | None, Cursor]:
        def with_questions(work: Submission) -> T:
            said = fields(work.done, _ENTRIES).get("questions", "") if work.reply_format > 1 else ""
            asked, accepted = questions_in(said), accept(work)
            if asked:
                public = self.setup.briefing("generator", SUITE)
                self.questions.extend(without_tests(asked, work.workspace.files(), public))
            return accepted

        return run_role(self.setup, self.cursor, self.suite, prompt, with_questions, self.outputs)

    def _extended(self, work: Submission, validate: Validator = lambda _: None) -> Tree:
        """Files can be added to a suite. None can be changed, and only the engine retires a test."""
        locked, files = self.suite, work.workspace.files()
        if changed := [name for name in locked if name in files and files[name].data != locked[name].data]:
            work.workspace.sandbox.write(SUITE, locked)
            raise RefusedError(f"Locked, and now put back: {', '.join(changed)}. Add tests in a new file.")
        suite = {**{name: file for name, file in files.items() if name != RETIRED}, **locked}
        refuse_for(validate(suite))
        return suite


def _diagnosis(done: str, contestable: Sequence[str]) -> Diagnosis:
    said = fields(done, ("kind", "cause", "fix", "gap", "tests", "questions"))
    kind, cause, fix = said.get("kind", "bug").lower(), said.get("cause"), said.get("fix", "")
    if kind == "bug" and cause and fix:
        return Diagnosis(cause, fix)
    if kind == "knowledge_gap" and cause and said.get("gap"):
        return Diagnosis(cause, fix, gap=said["gap"][:MAX_GAP])
    if kind in ("wrong_test", "ambiguous") and cause:
        return Diagnosis(cause, fix, dispute=dispute("tester", said.get("tests", ""), cause, contestable))
    raise RefusedError("`done` needs `kind:`, `cause:`, and the entry that goes with that kind.")


def _retirements(text: str, existing: Sequence[str]) -> Iterator[tuple[str, str]]:
    for item in items(text):
        names, _, reason = item.partition(": ")
        if not reason:
            raise RefusedError("Under `retire:`, write each as `- NAME: how the feedback contradicts it`.")
        yield from ((name, reason) for name in named(names, existing))
