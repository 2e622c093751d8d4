"""Frozen skills: a skill with its evidence beside it."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from coevo.case_files import EVALS
from coevo.errors import InputError, file_errors
from coevo.files import File, Tree, digest_folder, digest_tree, read_tree, subtree
from coevo.runs.folder import BEFORE_FEEDBACK, RunFolder
from coevo.runs.records import Manifest
from coevo.sandbox.hosts.policy import RESPONSES
from coevo.settings import Settings
from coevo.skill import frontmatter
from coevo.skill.added_sections import without_additions
from coevo.skill.candidate import SKILL_FILE, Candidate, Card, document_in
from coevo.skill.files import EVIDENCE as EVIDENCE
from coevo.skill.files import MANIFEST as MANIFEST
from coevo.skill.files import read_folder, read_zip, zipped
from coevo.skill.load import ARCHIVES, place_of
from coevo.skill.rules import slug
from coevo.store import as_file, load, read_text, replace_folder, write_tree
from coevo.task.instruction import with_feedback
from coevo.task.load import INSTRUCTION

INPUTS = "task"

_CHECKSUM = "manifest.sha256"
SUITE = "suite/"
_TESTED = "tested.md"
_REPLACED = "replaced/"


@dataclass(frozen=True)
class Frozen:
    manifest: Manifest
    files: Tree
    evidence: Tree
    """All but the manifest, its checksum and the task's inputs."""

    @property
    def suite(self) -> Tree:
        return subtree(self.evidence, SUITE)

    @property
    def tested(self) -> Tree:
        """The files before any amendment."""
        files = {name: file for name, file in self.files.items() if name not in self.manifest.added}
        files |= subtree(self.evidence, _REPLACED)
        return {**files, SKILL_FILE: self.evidence[_TESTED]} if _TESTED in self.evidence else files

    @property
    def description(self) -> str:
        return str(document_in(self.files).header.get("description", ""))

    def candidate(self) -> Candidate:
        card = Card(
            name=slug(self.manifest.name),
            description=self.description,
            body=without_additions(document_in(self.tested).body),
            command=self.manifest.command,
            variables=self.manifest.variables,
        )
        return Candidate.read(card, self.files)

    def amended(self, name: str, notice: str = "", description: str = "") -> Self:
        """With a new name, notice or description in SKILL.md. The evidence keeps the text that was tested."""
        tested, document = self.tested, document_in(self.tested)
        files = {**self.files, SKILL_FILE: tested[SKILL_FILE]}
        evidence = {n: file for n, file in self.evidence.items() if n != _TESTED}
        description = description or self.description
        if notice or (name, description) != (document.header.get("name"), document.header.get("description")):
            parts = (frontmatter.restated(document.source, name, description), notice, document.body)
            files[SKILL_FILE] = File(("\n\n".join(filter(None, parts)) + "\n").encode())
            evidence[_TESTED] = tested[SKILL_FILE]
        manifest = self.manifest.model_copy(update={"name": name, "files": file_hashes(files)})
        return replace(self, manifest=manifest, files=files, evidence=evidence)

    def with_files(self, added: Tree) -> Self:
        """With files that it was not tested with. The evidence keeps any that they replace."""
        files, tested = {**self.files, **added}, self.tested
        replaced = {_REPLACED + name: tested[name] for name in added if name in tested}
        names = tuple(sorted({*self.manifest.added, *added}))
        manifest = self.manifest.model_copy(update={"files": file_hashes(files), "added": names})
        return replace(self, manifest=manifest, files=files, evidence={**self.evidence, **replaced})

    def write_evidence(self, folder: Path) -> None:
        """If the task's inputs are to go with it, they are in the folder already, and get the feedback."""
        feedback = [each.words for each in self.manifest.summary.feedback]
        if feedback and (file := folder / INPUTS / INSTRUCTION).is_file():
            file.write_text(with_feedback(read_text(file).strip(), feedback) + "\n", encoding="utf-8")
        inputs = digest_folder(folder / INPUTS) if (folder / INPUTS).is_dir() else None
        manifest = self.manifest.model_copy(update={"evidence": file_hashes(self.evidence), "inputs": inputs})
        written = as_file(manifest)
        write_tree(folder, {**self.evidence, MANIFEST: written, _CHECKSUM: _checksum(written)})


def evidence_dir(skill: Path) -> Path:
    """Beside the skill and not in it, so that an agent that loads the skill is not handed its tests."""
    skill = place_of(skill)
    return skill.with_name((skill.stem if skill.suffix.lower() in ARCHIVES else skill.name) + EVIDENCE)


def is_frozen(skill: Path) -> bool:
    return skill.expanduser().resolve().name != "" and evidence_dir(skill).is_dir()


def file_hashes(files: Tree) -> dict[str, str]:
    return {name: hashlib.sha256(file.data).hexdigest() for name, file in sorted(files.items())}


def freeze(parent: Path, name: str, files: Tree, suite: Tree) -> None:
    replace_folder(parent, {})
    write_tree(parent / name, files)
    write_tree(evidence_dir(parent / name) / SUITE, suite)


def attest(parent: Path, manifest: Manifest, description: str = "") -> Path:
    """Complete the evidence of a skill that has been frozen. Gives the skill's folder."""
    skill = parent / manifest.name
    suite = {SUITE + name: file for name, file in read_tree(evidence_dir(skill) / SUITE).items()}
    frozen = Frozen(manifest, read_tree(skill), suite)
    if description:
        frozen = frozen.amended(manifest.name, description=description)
        write_tree(skill, frozen.files)
    frozen.write_evidence(evidence_dir(skill))
    return skill


def examine(skill: Path) -> tuple[Frozen, list[str]]:
    """The frozen skill as it now is, and each way in which that differs from what was frozen."""
    skill, folder = place_of(skill), evidence_dir(skill)
    manifest = load(folder / MANIFEST, Manifest)
    with file_errors(skill):
        evidence = dict(read_folder(folder, ignored=lambda path: path == folder / INPUTS))
        files = read_folder(skill) if skill.is_dir() else read_zip(skill)
        packed = None if skill.is_dir() else skill.read_bytes()
        inputs = digest_folder(folder / INPUTS) if (folder / INPUTS).is_dir() else None
    if packed:
        files = {name.removeprefix(f"{manifest.name}/"): file for name, file in files.items()}
    written, checksum = evidence.pop(MANIFEST), evidence.pop(_CHECKSUM, File(b""))
    frozen = Frozen(manifest, files, evidence)
    changes = [*_changes(skill, manifest.files, files), *_changes(folder, manifest.evidence, evidence)]
    if checksum.data != _checksum(written).data:
        changes.append(f"{folder / MANIFEST}: it or {_CHECKSUM} has changed since the skill was frozen.")
    if manifest.receipt and not manifest.receipt.holds_for(manifest.digest):
        changes.append(f"{folder / MANIFEST}: its receipt was not issued for this skill and this verdict.")
    if inputs != manifest.inputs:
        changes.append(f"{folder / INPUTS}: changed since the skill was frozen.")
    if not changes and digest_tree(frozen.tested) != manifest.digest:
        changes.append(f"{skill}: which files are executable has changed since it was frozen.")
    if not changes and packed and packed != zipped(manifest.name, files):
        changes.append(f"{skill}: the zip has changed since it was frozen, though its files have not.")
    return frozen, changes


def load_frozen(skill: Path) -> Frozen:
    """Raises unless it is just as it was frozen."""
    frozen, changes = examine(skill)
    if changes:
        raise InputError(f"{changes[0]} Its evidence no longer holds.")
    return frozen


def run_of(skill: Path) -> RunFolder | None:
    """The run that made a frozen skill, if the skill still lies in it."""
    parent = evidence_dir(skill).parent
    is_earlier = parent.parent.name == BEFORE_FEEDBACK
    run = RunFolder(parent.parent.parent if is_earlier else parent.parent)
    return run if run.info_file.is_file() and (is_earlier or parent == run.frozen) else None


def task_of(skill: Path) -> Path | None:
    """Where the task of a frozen skill is, as far as that can be told."""
    if (inputs := evidence_dir(skill) / INPUTS).is_dir():
        return inputs
    return run.info().task_path if (run := run_of(skill)) else None


def _checksum(manifest: File) -> File:
    """As `sha256sum` writes it."""
    return File(f"{hashlib.sha256(manifest.data).hexdigest()}  {MANIFEST}\n".encode())


def _changes(place: Path, expected: Mapping[str, str], files: Tree) -> Iterator[str]:
    found = file_hashes(files)
    for name in sorted({*expected, *found}):
        if expected.get(name) != found.get(name):
            what = "added" if name not in expected else "changed" if name in found else "removed"
            yield f"{place / name}: {what} since it was frozen."


def responses_of(skill: Path) -> Path | None:
    """What hosts said when it was made: in its run, with its inputs, or with its cases."""
    run = run_of(skill) if is_frozen(skill) else None
    folders = [run and (run.info().settings.responses or run.responses)]
    folders += [evidence_dir(skill) / INPUTS / f".{RESPONSES}", place_of(skill) / EVALS / RESPONSES]
    return next((folder for folder in folders if folder and folder.is_dir()), None)


def replaying_hosts(skill: Path, settings: Settings) -> Settings:
    """With the skill's own recorded responses, unless the user has named hosts or others."""
    if settings.responses or settings.allow_hosts or settings.allow_writes or settings.network != "none":
        return settings
    return settings.updated({"responses": responses_of(skill)})
