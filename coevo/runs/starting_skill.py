"""The skill and the prior work that a run starts from, and what the run made of the skill."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from coevo.errors import InputError
from coevo.files import File, read_tree, subtree
from coevo.runs.folder import START, RunFolder
from coevo.runs.frozen import examine, is_frozen
from coevo.runs.records import SkillReference
from coevo.runs.regressions import Regressions, as_tree, regressions_in
from coevo.skill.added_sections import variables_in, without_additions
from coevo.skill.candidate import Candidate, Card, Command
from coevo.skill.diff import diff
from coevo.skill.files import without_cases
from coevo.skill.load import Skill, load_skill, place_of
from coevo.store import replace_folder, write_atomically
from coevo.task.model import Task

_BRIEFING = "briefing.md"
_REGRESSIONS = "cases/"


@dataclass(frozen=True)
class StartingSkill:
    candidate: Candidate
    origin: SkillReference

    @classmethod
    def read(cls, path: Path, task: Task, run: RunFolder) -> Self:
        skill, place = load_skill(path), place_of(path)
        if run.path.is_relative_to(place):
            raise InputError(f"{run.path} lies in the skill, which is never changed. Use another --run-dir.")
        task.require_apart(place, "--skill")
        manifest = examine(place)[0].manifest if is_frozen(place) else None
        calls = manifest.summary.lineage_oracle_calls if manifest else 0
        origin = SkillReference(name=skill.name, digest=skill.digest, oracle_calls=calls)
        return cls(as_candidate(skill, manifest.command if manifest else None), origin)


def as_candidate(skill: Skill, command: Command | None = None) -> Candidate:
    description = " ".join(skill.description.split())
    body, variables = without_additions(skill.body), variables_in(skill.body)
    card = Card(name=skill.slug, description=description, body=body, command=command, variables=variables)
    return Candidate.read(card, skill.files)


def inherit(start: Candidate, candidate: Candidate) -> Candidate:
    """It keeps the name, so that it can take the old skill's place, its other frontmatter and its cases."""
    shown = without_cases(start.resources)
    resources = {**candidate.resources, **{n: file for n, file in start.resources.items() if n not in shown}}
    named = replace(candidate, header=start.header, resources=resources).with_card(name=start.card.name)
    return named.with_variables([*start.card.variables, *candidate.card.variables])


def compare(run: RunFolder, origin: SkillReference, chosen: Candidate) -> Iterator[str]:
    """Stores the diff, and gives notes for the result."""
    start = run.candidate(START)
    write_atomically(run.changes, changes := diff(start.files(), chosen.files()))
    if not changes:
        yield f"Nothing changed: the skill is {origin.name} as it was."
    elif (start.sources(), start.card.description) == (chosen.sources(), chosen.card.description):
        yield f"Nothing changed in {origin.name}, but for what coevo writes itself: see {run.changes.name}."
    else:
        yield f"The run began with the skill {origin.name}. What changed is in {run.changes.name}."
    if origin.oracle_calls:
        yield f"Oracle calls that this skill had before this run: {origin.oracle_calls}."


@dataclass(frozen=True)
class PriorWork:
    """It is stored with the run, which then needs no bank to go on."""

    briefing: str = ""
    """For the generator alone: lessons, memory and earlier attempts."""
    regressions: Regressions = field(default_factory=dict)
    """Every candidate must go on passing these."""
    skill: StartingSkill | None = None
    look_alikes: dict[str, str] = field(default_factory=dict)

    def store(self, run: RunFolder) -> None:
        if self.skill:
            run.save_candidate(START, self.skill.candidate)
        if self.briefing or self.regressions:
            files = {_REGRESSIONS + name: file for name, file in as_tree(self.regressions).items()}
            replace_folder(run.inherited, {_BRIEFING: File(self.briefing.encode(errors="replace")), **files})

    @classmethod
    def of(cls, run: RunFolder) -> Self:
        info, files = run.info(), read_tree(run.inherited) if run.inherited.exists() else {}
        skill = StartingSkill(run.candidate(START), info.origin) if info.origin else None
        briefing = files.get(_BRIEFING, File(b"")).text
        return cls(briefing, regressions_in(subtree(files, _REGRESSIONS)), skill, info.look_alikes)
