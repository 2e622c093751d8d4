"""A bank as it was at one commit. Reading takes no lock, and never sees a write that is under way."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple, Self

from coevo.bank.git import Git, batched
from coevo.bank.records import ARCHIVED, LESSONS, ON_ARRIVAL, PENDING, RECORDS, REGRESSIONS, SKILLS, Entry
from coevo.bank.version import Version, why_unusable
from coevo.errors import InputError
from coevo.files import File, Tree, subtree
from coevo.runs.frozen import EVIDENCE
from coevo.runs.regressions import as_tree, regressions_in
from coevo.skill import memory
from coevo.skill.files import MEMORY_FILE
from coevo.skill.rules import slug
from coevo.store import Document, as_file, parse


class Paths(NamedTuple):
    """Where the parts of a version lie in a bank."""

    record: str
    skill: str
    evidence: str
    regressions: str


def paths_of(name: str, root: str = "") -> Paths:
    skill = f"{root}{SKILLS}/{name}"
    return Paths(f"{root}{RECORDS}/{name}.json", skill, skill + EVIDENCE, f"{root}{REGRESSIONS}/{name}")


def memory_of(name: str) -> str:
    return f"{SKILLS}/{name}/{MEMORY_FILE}"


def stored_files(version: Version) -> Tree:
    record, *folders = paths_of(version.name)
    trees = zip(folders, (version.files, version.evidence, as_tree(version.inherited)), strict=True)
    files = {f"{folder}/{path}": file for folder, tree in trees for path, file in tree.items()}
    return {record: as_file(version.entry), **files}


@dataclass(frozen=True)
class View:
    git: Git
    commit: str | None
    member: str
    """Which copy of a shared bank this is. Each archives for itself."""
    is_remote: bool = False
    """The commit was fetched, and is not yet merged."""

    def at(self, commit: str | None) -> Self:
        return replace(self, commit=commit)

    def paths(self, folder: str) -> list[str]:
        return list(self.git.blobs(self.commit, [folder]))

    def files(self, *paths: str) -> Tree:
        return self.git.read(self.git.blobs(self.commit, paths))

    def file(self, path: str) -> File | None:
        return self.files(path).get(path)

    def document(self, path: str, kind: type[Document]) -> Document | None:
        return self.documents_at([path], kind).get(path)

    def documents_at(self, paths: Iterable[str], kind: type[Document]) -> dict[str, Document]:
        """By path, of those that exist."""
        return {path: self._parse(path, file, kind) for path, file in self.files(*paths).items()}

    def documents(self, folder: str, kind: type[Document]) -> Iterator[Document]:
        blobs = self.git.blobs(self.commit, [folder])
        for some in batched(path for path in blobs if path.endswith(".json")):
            files = self.git.read({path: blobs[path] for path in some})
            yield from (self._parse(path, file, kind) for path, file in files.items())

    def names(self) -> list[str]:
        """Of all its skills, archived or not."""
        return [path.partition("/")[2].removesuffix(".json") for path in self.paths(RECORDS)]

    def entry(self, name: str) -> Entry | None:
        return self.document(paths_of(name).record, Entry)

    def entries(self, names: Iterable[str]) -> dict[str, Entry]:
        found = self.documents_at((paths_of(name).record for name in names), Entry)
        return {entry.name: entry for entry in found.values()}

    def past_entry(self, name: str) -> Entry | None:
        """None, too, if it is damaged: nobody can mend a commit that has been superseded."""
        if file := self.file(record := paths_of(name).record):
            with suppress(InputError):
                return parse(file.text, Entry, record)
        return None

    def version(self, name: str, root: str = "") -> Version | None:
        at = paths_of(name, root)
        files = self.files(*at)
        if at.record not in files:
            return None
        entry = self._parse(at.record, files[at.record], Entry)
        inherited = regressions_in(subtree(files, f"{at.regressions}/"))
        return Version(entry, _skill_at(at.skill, files), subtree(files, f"{at.evidence}/"), inherited)

    def skill_files(self, name: str) -> Tree:
        """Without the evidence and regressions, which hold whole tasks and can be far larger."""
        return _skill_at(folder := paths_of(name).skill, self.files(folder))

    def is_usable(self, name: str) -> bool:
        return why_unusable(name, self.skill_files(name)) is None

    def require(self, typed: str) -> Version:
        if version := self.version(slug(typed)):
            return version
        close = get_close_matches(slug(typed), self.names(), n=1)
        advice = f"Did you mean {close[0]}?" if close else "See `coevo bank list --all`."
        raise InputError(f"{self.git.folder} has no skill named {typed}. {advice}")

    def history(self, name: str) -> Iterator[tuple["View", Entry]]:
        """Each version, latest first, with the bank as it was then."""
        seen = set()
        for commit in self.git.history(self.commit, paths_of(name).record):
            if (entry := (then := self.at(commit)).past_entry(name)) and entry not in seen:
                seen.add(entry)
                yield then, entry

    def numbered(self, name: str, number: int) -> Version:
        history = list(self.history(name))
        for then, entry in history:
            if entry.version == number:
                return then.require(name)
        known = ", ".join(str(entry.version) for _, entry in reversed(history))
        wanted = f"version {number}" if number else "earlier version"
        raise InputError(f"{name} has no {wanted}. It has: {known}.")

    def pending(self) -> dict[str, Entry]:
        """The versions that wait for approval, by id."""
        parts = (path.split("/") for path in self.paths(PENDING))
        found = self.documents_at(("/".join(each) for each in parts if each[2:3] == [RECORDS]), Entry)
        return {path.split("/")[1]: entry for path, entry in found.items()}

    def pending_version(self, key: str) -> Version:
        if (entry := self.pending().get(key)) and (version := self.version(entry.name, f"{PENDING}/{key}/")):
            return version
        raise InputError(f"{self.git.folder} has no pending version {key}. See `coevo bank list --pending`.")

    @cached_property
    def archived_by(self) -> dict[str, set[str]]:
        """For each skill that any copy of the bank has archived, those copies. Not others that followed."""
        found: dict[str, set[str]] = {}
        for path, marker in self.files(ARCHIVED).items():
            name, _, member = path.removeprefix(f"{ARCHIVED}/").partition("/")
            if member == self.member or marker.text.strip() != ON_ARRIVAL:
                found.setdefault(name, set()).add(member)
        return found

    def is_archived(self, name: str) -> bool:
        return self.member in self.archived_by.get(name, ())

    def memory(self, name: str) -> list[str]:
        return memory.read(self.file(memory_of(name)))

    def lessons(self) -> list[str]:
        return memory.read(self.file(LESSONS))

    def _parse(self, path: str, file: File, kind: type[Document]) -> Document:
        named = f"The remote's {path}" if self.is_remote else str(self.git.folder / path)
        try:
            return parse(file.text, kind, named)
        except InputError as error:
            undo = f"`git revert {self.git.history(self.commit, path)[0][:12]}`"
            where = "in a clone of the remote, and push" if self.is_remote else "in the bank"
            advice = f"If it was edited by hand, commit a mended copy or run {undo} {where}."
            raise InputError(f"{error} {advice}") from error


def _skill_at(folder: str, files: Tree) -> Tree:
    return {path: file for path, file in subtree(files, f"{folder}/").items() if path != MEMORY_FILE}
