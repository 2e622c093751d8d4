"""Merging another copy of a bank into this one: by skill, and never by line."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from coevo.bank import records
from coevo.bank.bank import Bank, Change
from coevo.bank.episodes import put
from coevo.bank.git import batched
from coevo.bank.records import BankInfo, Decision, Entry, Use, now
from coevo.bank.version import Version, portable
from coevo.bank.view import View, memory_of, paths_of
from coevo.errors import InputError
from coevo.files import Tree
from coevo.logs import episodes
from coevo.logs.episodes import Episode
from coevo.runs.frozen import EVIDENCE, MANIFEST
from coevo.runs.records import Manifest
from coevo.skill.load import skill_of
from coevo.skill.rules import free_name, slug
from coevo.store import Record, parse

_OF_A_VERSION: dict[str, type[Record]] = {
    f"{records.RECORDS}/*.json": Entry,
    f"{records.SKILLS}/*{EVIDENCE}/{MANIFEST}": Manifest,
    f"{records.REGRESSIONS}/*/*/{MANIFEST}": Manifest,
}
_KINDS: dict[str, type[Record]] = {
    records.INFO: BankInfo,
    **_OF_A_VERSION,
    **{f"{records.PENDING}/*/{pattern}": kind for pattern, kind in _OF_A_VERSION.items()},
    f"{records.USAGE}/*/*.json": Use,
    f"{episodes.FOLDER}/*.json": Episode,
    f"{records.DECISIONS}/*.json": Decision,
}


@dataclass
class Synced:
    received: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    """For each skill that both sides changed, the name that this side's version now has."""
    notes: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        told = "Both sides changed {0}. Yours is now {1}. If they do one job: coevo bank merge {0} {1}"
        return self.notes + [told.format(name, apart) for name, apart in self.conflicts.items()]


def pull(bank: Bank, mine: View, theirs: View, synced: Synced) -> None:
    """For whoever holds the bank. A damaged document on either side stops it before anything is changed."""
    git, commit = mine.git, theirs.commit
    base = (commit and git.ask("merge-base", "HEAD", commit)) or None
    _require_readable(mine, since=base)
    if commit is None or base == commit:
        return
    _require_readable(theirs, since=base)
    incoming = git.changed(base, commit)
    marks = [
        path for path in incoming if path.startswith(f"{records.ARCHIVED}/") and path.endswith(mine.member)
    ]
    if mine.files(*marks) != theirs.files(*marks):  # another copy writes under this one's name
        mine = bank.take_new_member_name(mine)
    theirs = replace(theirs, member=mine.member)
    merger = _Merger(Change(mine, "Merge the shared bank"), mine.at(base), theirs, Synced())
    for name in skills_at(incoming):
        merger.skill(name)
    merger.others([path for path in incoming if not skills_at([path])])
    bank.commit(merger.change, merged=commit)
    synced.received += merger.synced.received
    synced.conflicts |= merger.synced.conflicts
    synced.notes += merger.synced.notes
    if base == mine.commit and not git.changed(commit, "HEAD"):
        git.run("update-ref", "HEAD", commit)  # or two idle banks would pass merges to and fro


def skills_at(paths: Iterable[str]) -> list[str]:
    parts, depths = (
        (path.split("/") for path in paths),
        {records.SKILLS: 3, records.REGRESSIONS: 3, records.RECORDS: 2},
    )
    names = (each[1] for each in parts if each[0] in depths and len(each) >= depths[each[0]])
    return sorted({name.removesuffix(EVIDENCE).removesuffix(".json") for name in names})


@dataclass(frozen=True)
class _Merger:
    change: Change
    base: View
    theirs: View
    synced: Synced

    def skill(self, name: str) -> None:
        held, arrived = self.change.view.version(name), self.theirs.version(name)
        mine = self._gated(self.change.view, name, held, arrived)
        theirs = self._gated(self.theirs, name, arrived, held)
        if mine and not arrived:
            self.synced.notes.append(f"{name} is gone from the remote. It is kept.")
        if theirs and (mine is None or theirs.entry not in (self.base.past_entry(name), mine.entry)):
            self._take(theirs, mine)
        elif mine and mine != held:
            self.change.put(mine)
        if mine or theirs:
            self.change.merge_notes(memory_of(name), self.base, self.theirs)
        else:
            self.change.writes |= dict.fromkeys(paths_of(name))

    def others(self, paths: list[str]) -> None:
        """Where both sides wrote a file, theirs stands. Two readings of one session are joined."""
        paths = [path for path in paths if path != records.LESSONS]
        mine, base, theirs = (view.files(*paths) for view in (self.change.view, self.base, self.theirs))
        changed_here = {path for path in paths if mine.get(path) != base.get(path)}
        for path in paths:
            # A pending version goes whole, or not at all.
            may_go = path.startswith(f"{records.PENDING}/") or not (
                path == records.INFO or path in changed_here
            )
            if path in theirs or may_go:
                self.change.writes.setdefault(path, theirs.get(path))
        for path in sorted(changed_here & mine.keys() & theirs.keys()):
            if path.startswith(f"{episodes.FOLDER}/"):
                first, second = (parse(files[path].text, Episode, path) for files in (theirs, mine))
                put(self.change, first.merged(second))
        self.change.merge_notes(records.LESSONS, self.base, self.theirs)

    def _take(self, theirs: Version, mine: Version | None) -> None:
        name = theirs.name
        if mine is None and name in self.theirs.archived_by:
            self.change.archive(name, records.ON_ARRIVAL)
        if mine and mine.entry != self.base.past_entry(name):
            if mine.files != theirs.files:
                self._keep_apart(mine)
            elif (both := theirs.derived_from(mine)).regressions.keys() != theirs.regressions.keys():
                theirs = both.with_entry(version=theirs.entry.version + 1, tested=True, made=now())
        self.change.put(theirs)
        self.synced.received.append(name)

    def _keep_apart(self, mine: Version) -> None:
        """Each has passed its own gate, and neither the other's. `bank merge` holds one skill to both."""
        view = self.change.view
        taken = {*view.names(), *self.theirs.names(), *self.synced.conflicts.values()}
        name = free_name(mine.name, taken)
        apart = mine.renamed(name).with_entry(version=1, how="set aside", parents=(mine.entry.as_parent,))
        self.change.put(apart, view.memory(mine.name))
        if view.is_archived(mine.name):
            self.change.archive(name, f"It was archived as {mine.name}.")
        self.synced.conflicts[mine.name] = name

    def _gated(self, side: View, name: str, found: Version | None, other: Version | None) -> Version | None:
        """A side's last version that a gate let in. What git alone did to it since is left pending."""
        is_at_odds = found and other and found.entry == other.entry and found != other
        if found and _is_sound(found, name) and not is_at_odds:
            return found
        earlier = (then.version(name) for then, _ in side.history(name))
        gated = next((version for version in earlier if version and _is_sound(version, name)), None)
        files = side.skill_files(name)
        if files and not (gated and gated.files == files):
            self._leave_pending(name, files, gated)
        return gated

    def _leave_pending(self, name: str, files: Tree, gated: Version | None) -> None:
        try:
            version = Version.of(portable(skill_of(files), slug(name)), "added")
        except InputError as error:
            self.synced.notes.append(f"{name} was damaged with git alone, which is undone: {error}")
            return
        reason = "It was committed by hand, and has passed no gate."
        self.change.put_pending(version.derived_from(gated) if gated else version, reason)
        self.synced.notes.append(f"{name}: kept as the pending version {version.key}. {reason}")


def _is_sound(version: Version, name: str) -> bool:
    return slug(name) == name == version.name and version.is_intact


def _require_readable(view: View, since: str | None) -> None:
    """Of the documents changed since that commit, so that one damaged by hand spreads to no other copy."""
    changed = [path for path in view.git.changed(since, view.commit) if path.endswith(".json")]
    for pattern, kind in _KINDS.items():
        # Only a pattern that starts at the root must match the whole path.
        for paths in batched(path for path in changed if PurePosixPath("/", path).match(f"/{pattern}")):
            view.documents_at(paths, kind)
