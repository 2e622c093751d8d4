"""A regression: tests that a skill has passed, with all that it takes to run them on a later version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self

from coevo.files import File, Tree, digest, digest_tree, subtree
from coevo.runs.frozen import INPUTS, MANIFEST, SUITE
from coevo.runs.records import Manifest, TaskReference
from coevo.skill.candidate import Command
from coevo.store import parse
from coevo.task.instruction import with_feedback
from coevo.task.load import INSTRUCTION

OWN_TESTS = "tests/"
Regressions = Mapping[str, "Regression"]
"""By key. Each takes the place of an earlier one with its key."""


@dataclass(frozen=True)
class Regression:
    files: Tree
    """A frozen skill's evidence, with its task's inputs; or a skill's own tests/."""

    @classmethod
    def of(cls, name: str, skill: Tree, evidence: Tree) -> dict[str, Self]:
        """Those that come with a skill, and need no agent to run."""
        regressions, frozen = {}, cls(evidence)
        if frozen.manifest and frozen.command and frozen.task and frozen.was_passed:
            mark = f"-{digest(*frozen.feedback)[:6]}" if frozen.feedback else ""
            regressions[frozen.manifest.task.key + mark] = frozen
        tests = {path: file for path, file in skill.items() if path.startswith(OWN_TESTS)}
        if any(PurePosixPath(path).match(name) for path in tests for name in ("test_*.py", "*_test.py")):
            regressions[f"tests-of-{name}"] = cls(tests)
        return regressions

    def gives_way_to(self, task: TaskReference, feedback: Sequence[str] = ()) -> bool:
        """Whether a new suite for this task, with this feedback, asks all that the earlier suite did."""
        is_same_task = self.manifest is not None and self.manifest.task.key == task.key
        return is_same_task and list(feedback[: len(self.feedback)]) == self.feedback

    def is_for(self, instruction: str) -> bool:
        return self.task.get(INSTRUCTION) == File(f"{with_feedback(instruction, self.feedback)}\n".encode())

    @property
    def was_passed(self) -> bool:
        """Hidden tests can verify a skill that has no suite, or that fails it."""
        summary = self.manifest.summary if self.manifest else None
        return bool(self.suite and summary and summary.tests_passed == summary.tests_total > 0)

    @property
    def feedback(self) -> list[str]:
        return [each.words for each in self.manifest.summary.feedback] if self.manifest else []

    @cached_property
    def manifest(self) -> Manifest | None:
        return parse(self.files[MANIFEST].text, Manifest, MANIFEST) if MANIFEST in self.files else None

    @property
    def command(self) -> Command | None:
        return self.manifest.command if self.manifest else None

    @property
    def suite(self) -> Tree:
        return subtree(self.files, SUITE)

    @property
    def task(self) -> Tree:
        return subtree(self.files, f"{INPUTS}/")

    @property
    def title(self) -> str:
        return f"the suite of {self.manifest.task.name}" if self.manifest else f"the skill's own {OWN_TESTS}"

    @property
    def digest(self) -> str:
        return digest_tree(self.files)


def regressions_in(tree: Tree) -> dict[str, Regression]:
    """From a folder that has one for each."""
    keys = sorted({name.partition("/")[0] for name in tree})
    return {key: Regression(subtree(tree, f"{key}/")) for key in keys}


def as_tree(regressions: Regressions) -> Tree:
    return {f"{key}/{name}": file for key, each in regressions.items() for name, file in each.files.items()}
