"""One version of a skill, with all that a bank keeps of it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from coevo.bank.records import CaseFigures, Entry, How
from coevo.errors import InputError
from coevo.files import File, Tree, digest_tree
from coevo.pip_requirements import RequirementError, declared
from coevo.runs.records import Manifest
from coevo.runs.regressions import Regression, Regressions
from coevo.runs.scores import CaseSummary
from coevo.runs.starting_skill import as_candidate
from coevo.skill import frontmatter
from coevo.skill.added_sections import without_additions
from coevo.skill.candidate import SKILL_FILE, Candidate, document_in
from coevo.skill.load import Skill, skill_of
from coevo_retrieval.similarity import TermVector, cosine, term_vector, unit

MAX_REGRESSIONS = 8
EDITED = 0.4
"""The likeness that an edit leaves in a description or a body."""


@dataclass(frozen=True)
class Version:
    entry: Entry
    files: Tree
    evidence: Tree = field(default_factory=dict)
    """Empty unless these very files were frozen by a run."""
    inherited: Regressions = field(default_factory=dict)

    @classmethod
    def of(cls, files: Tree, how: How, evidence: Tree | None = None, **fields: Any) -> Self:
        skill = skill_of(files)
        entry = Entry(name=skill.slug, description=skill.description, digest=skill.digest, how=how, **fields)
        return cls(entry, files, evidence or {})

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def skill(self) -> Skill:
        return skill_of(self.files)

    @property
    def is_intact(self) -> bool:
        """False if its files were changed with git alone."""
        return digest_tree(self.files) == self.entry.digest

    @property
    def own_regressions(self) -> Regressions:
        return Regression.of(self.name, self.files, self.evidence)

    @property
    def regressions(self) -> Regressions:
        return {**self.inherited, **self.own_regressions}

    @property
    def manifest(self) -> Manifest | None:
        return Regression(self.evidence).manifest

    @property
    def measured(self) -> CaseSummary | None:
        """By the run that froze it."""
        cases = manifest.summary.cases if (manifest := self.manifest) else None
        return cases if cases and cases.after.cases.of else None

    @property
    def figures(self) -> CaseFigures | None:
        """Those of the gate's own trial, or else its run's."""
        if self.entry.cases and self.entry.cases.digest == self.entry.digest:
            return self.entry.cases
        if (measured := self.measured) is None:
            return None
        which = "its run's held-out cases" if measured.held_out else "the cases that it was made on"
        return CaseFigures.of(self.entry.digest, which, measured.after)

    def measured_against(self, other: "Version") -> CaseSummary | None:
        """By a run that began with `other`, or that froze it before some feedback, and so had its cases."""
        mine, theirs = self.manifest, other.manifest
        if mine is None:
            return None
        began_with = mine.summary.origin and mine.summary.origin.digest == other.entry.digest
        went_on = theirs and (theirs.task, theirs.summary.origin) == (mine.task, mine.summary.origin)
        is_later = theirs and len(mine.summary.feedback) > len(theirs.summary.feedback)
        return self.measured if began_with or (went_on and is_later) else None

    @property
    def key(self) -> str:
        """Its id as a pending version."""
        return f"{self.name}-{self.entry.digest[:8]}"

    @property
    def unusable(self) -> str | None:
        return why_unusable(self.name, self.files)

    def candidate(self) -> Candidate:
        """For a role to work on, with the command that it was last tested with."""
        if self.unusable:
            raise InputError(self.unusable)
        commands = [each.command for each in self.regressions.values() if each.command]
        return as_candidate(self.skill, commands[-1] if commands else None)

    def is_edit_of(self, other: "Version") -> bool:
        """Whether they share more than a name: a task, a script or the like, or much of their words."""
        if {*self.entry.tasks} & {*other.entry.tasks}:
            return True
        if any("/" in path and file.data for path, file in self.files.items() & other.files.items()):
            return True
        mine, theirs = self.skill, other.skill
        bodies = (without_additions(mine.body), without_additions(theirs.body))
        return any(
            one.strip() and (one == two or cosine(self._term_vector(one), self._term_vector(two)) >= EDITED)
            for one, two in ((mine.description, theirs.description), bodies)
        )

    def with_entry(self, **fields: Any) -> Self:
        return replace(self, entry=self.entry.model_copy(update=fields))

    def derived_from(self, *others: "Version") -> Self:
        """It takes on their lineage, and their regressions. Of many, the latest are kept."""
        lineage: list[Version] = [*others, self]
        tasks = tuple(dict.fromkeys(key for each in lineage for key in each.entry.tasks))
        parents = {p.name: p for p in (*(other.entry.as_parent for other in others), *self.entry.parents)}
        earlier = dict(pair for other in others for pair in other.regressions.items()) | dict(self.inherited)
        kept = (key for key, each in earlier.items() if not self._replaces(key, each))
        # A regression's key starts with its task's. A skill's own tests/ have none, and count as the latest.
        order = {task: number for number, task in enumerate(tasks)}
        keys = sorted(kept, key=lambda key: order.get(key.partition("-")[0], len(order)))[-MAX_REGRESSIONS:]
        calls = max(self.entry.oracle_calls, sum(other.entry.oracle_calls for other in others))
        derived = self.with_entry(parents=tuple(parents.values()), tasks=tasks, oracle_calls=calls)
        return replace(derived, inherited={key: earlier[key] for key in keys})

    def renamed(self, name: str) -> Self:
        """Its evidence is of the old bytes, and so goes on as a regression."""
        files = portable(self.skill, name)
        kept = {key: each for key, each in self.regressions.items() if each.manifest or key in self.inherited}
        named = self.with_entry(name=name, digest=digest_tree(files))
        return replace(named, files=files, evidence={}, inherited=kept)

    def _term_vector(self, text: str) -> TermVector:
        name = term_vector((self.name, 1))
        return unit({term: weight for term, weight in term_vector((text, 1)).items() if term not in name})

    def _replaces(self, key: str, old: Regression) -> bool:
        own = self.own_regressions
        frozen = ((new.manifest.task, new.feedback) for new in own.values() if new.manifest)
        return key in own or any(old.gives_way_to(task, feedback) for task, feedback in frozen)


def why_unusable(name: str, files: Tree) -> str | None:
    """None if the skill can be put in a sandbox."""
    try:
        declared(files)
    except RequirementError as error:
        return f"The bank's skill {name} cannot be used: {error}"
    return None


def portable(skill: Skill, name: str) -> Tree:
    """Its files, with a frontmatter that is valid YAML and bears this name. No key is moved or retyped."""
    if name == skill.name and not skill.warnings:
        return skill.files
    header = frontmatter.restated(document_in(skill.files).source, name, skill.description)
    return {**skill.files, SKILL_FILE: File(f"{header}\n\n{skill.body.strip()}\n".encode())}
