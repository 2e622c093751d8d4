"""One version of a skill, with all that a bank keeps of it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from coevo.bank.records import Entry, How
from coevo.errors import InputError
from coevo.files import File, Tree, digest_tree
from coevo.requirements import RequirementError, declared
from coevo.runs.regressions import Regression, Regressions
from coevo.runs.starting_skill import as_candidate
from coevo.skill import frontmatter
from coevo.skill.additions import without_additions
from coevo.skill.candidate import SKILL_FILE, Candidate, Command, document_in
from coevo.skill.load import Skill, skill_of
from coevo_retrieval.topics import Topic, likeness, topic, unit

MAX_CASES = 8
EDITED = 0.4
"""The likeness that an edit leaves in a description or a body."""


@dataclass(frozen=True)
class Version:
    entry: Entry
    files: Tree
    evidence: Tree = field(default_factory=dict)
    """Empty unless these very files were frozen by a run."""
    earlier: Regressions = field(default_factory=dict)
    """The cases that it inherits."""

    @classmethod
    def of(cls, files: Tree, how: How, evidence: Tree | None = None, **facts: Any) -> Self:
        skill = skill_of(files)
        entry = Entry(name=skill.slug, description=skill.description, digest=skill.digest, how=how, **facts)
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
    def own_cases(self) -> Regressions:
        return Regression.of(self.name, self.files, self.evidence)

    @property
    def cases(self) -> Regressions:
        return {**self.earlier, **self.own_cases}

    @property
    def command(self) -> Command | None:
        """The one that it was last tested with."""
        commands = [case.command for case in self.cases.values() if case.command]
        return commands[-1] if commands else None

    @property
    def key(self) -> str:
        """As a candidate."""
        return f"{self.name}-{self.entry.digest[:8]}"

    @property
    def unusable(self) -> str | None:
        return why_unusable(self.name, self.files)

    def candidate(self) -> Candidate:
        """For a role to work on."""
        if self.unusable:
            raise InputError(self.unusable)
        return as_candidate(self.skill, self.command)

    def is_edit_of(self, other: "Version") -> bool:
        """Whether they share more than a name: a task, a script or the like, or much of their words."""
        if {*self.entry.tasks} & {*other.entry.tasks}:
            return True
        if any(
            "/" in path and file.data and other.files.get(path) == file for path, file in self.files.items()
        ):
            return True
        mine, theirs = (
            (each.description, without_additions(each.body)) for each in (self.skill, other.skill)
        )
        return any(
            one.strip() and (one == two or likeness(self._topic(one), self._topic(two)) >= EDITED)
            for one, two in zip(mine, theirs, strict=True)
        )

    def having(self, **facts: Any) -> Self:
        return replace(self, entry=self.entry.model_copy(update=facts))

    def heir_to(self, *others: "Version") -> Self:
        """It takes on their lineage, and their cases. Of many, the latest are kept."""
        lineage: list[Version] = [*others, self]
        tasks = tuple(dict.fromkeys(key for each in lineage for key in each.entry.tasks))
        parents = {p.name: p for p in (*(other.entry.as_parent for other in others), *self.entry.parents)}
        cases = {key: case for other in others for key, case in other.cases.items()} | dict(self.earlier)
        kept = (key for key, case in cases.items() if not self._replaces(key, case))
        # A case's key starts with its task's. A skill's own tests/ have no task, and count as the latest.
        order = {task: number for number, task in enumerate(tasks)}
        keys = sorted(kept, key=lambda key: order.get(key.partition("-")[0], len(order)))[-MAX_CASES:]
        calls = max(self.entry.oracle_calls, sum(other.entry.oracle_calls for other in others))
        heir = self.having(parents=tuple(parents.values()), tasks=tasks, oracle_calls=calls)
        return replace(heir, earlier={key: cases[key] for key in keys})

    def renamed(self, name: str) -> Self:
        """Its evidence is of the old bytes, and so goes on as a case."""
        files = portable(self.skill, name)
        earlier = {key: case for key, case in self.cases.items() if case.manifest or key in self.earlier}
        named = self.having(name=name, digest=digest_tree(files))
        return replace(named, files=files, evidence={}, earlier=earlier)

    def _topic(self, text: str) -> Topic:
        name = topic((self.name, 1))
        return unit({term: weight for term, weight in topic((text, 1)).items() if term not in name})

    def _replaces(self, key: str, case: Regression) -> bool:
        own = self.own_cases
        return key in own or any(
            case.gives_way_to(new.manifest.task, new.feedback) for new in own.values() if new.manifest
        )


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
