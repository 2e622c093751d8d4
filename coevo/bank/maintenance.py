"""What a person does to a bank's skills: notes, archiving, rollback, approval and merging."""

import shutil

from coevo.bank.bank import Bank
from coevo.bank.case_trial import CaseTrials
from coevo.bank.gate import Offer, admit, failed_tests
from coevo.bank.records import Entry, now
from coevo.bank.version import Version
from coevo.errors import InputError
from coevo.files import subtree
from coevo.harness.harness import setup_without_task
from coevo.models.budget import CapReachedError
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.roles.editor import Edit, edit_skill
from coevo.roles.templates import render
from coevo.runs.records import Admission
from coevo.sandbox.base import MOUNTS
from coevo.settings import Settings
from coevo.skill import memory
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.files import without_cases
from coevo.store import write_tree
from coevo_retrieval.words import words

_OTHER = f"{MOUNTS}/other"
_INPUTS = f"{MOUNTS}/inputs"


def note(bank: Bank, typed: str, text: str) -> list[str]:
    """Gives the skill's memory as it then is."""
    if not words(text) or len(memory.one_line(text)) > memory.MAX_NOTE:
        raise InputError(f"A note is a few words, of at most {memory.MAX_NOTE} characters.")
    name = bank.now().require(typed).name
    with bank.changing(f"Add a note to {name}") as change:
        change.add_notes(name, [text])
    return bank.now().memory(name)


def archive(bank: Bank, typed: str, reason: str | None) -> Entry:
    """With no reason, it is restored."""
    entry = bank.now().require(typed).entry
    with bank.changing(f"{'Restore' if reason is None else 'Archive'} {entry.name}") as change:
        if change.view.is_archived(entry.name) == (reason is None):
            change.archive(entry.name, reason)
    return entry


def roll_back(bank: Bank, typed: str, number: int | None) -> Entry:
    """The old version comes back as the newest. Done again, it goes further back."""
    with bank.changing(f"Roll {typed} back") as change:
        current = change.view.require(typed).entry
        restored = current.parents[0].version if current.how == "rolled back" else current.version
        old = change.view.numbered(current.name, restored - 1 if number is None else number)
        if old.entry == current:
            raise InputError(f"{current.name} is at version {current.version} already.")
        parents = (old.entry.as_parent, current.as_parent)
        new = old.with_entry(version=current.version + 1, how="rolled back", parents=parents, made=now())
        change.put(new)
    return new.entry


def approve(
    bank: Bank, typed: str, forced: bool, settings: Settings, trials: CaseTrials | None = None
) -> Admission:
    """`typed` is a pending version's id, or the name of a skill that has just one."""
    view = bank.now()
    keys = [key for key, entry in view.pending().items() if typed in (key, entry.name)]
    if len(keys) > 1:
        raise InputError(f"{typed} has several pending versions. Name one: {', '.join(keys)}.")
    if not (version := view.pending_version(keys[0] if keys else typed)).is_intact:
        raise InputError(f"{version.key} was changed with git alone. Run `coevo bank add` on it instead.")
    return admit(bank, [Offer(version, exact=True, approved=True, forced=forced)], settings, trials)[0]


def merge(bank: Bank, first: str, second: str, settings: Settings) -> Admission:
    """The result takes the first one's name, and the second is archived."""
    view = bank.now()
    kept, other = view.require(first), view.require(second)
    if kept.name == other.name:
        raise InputError(f"Name two different skills, and not {kept.name} twice.")
    notes = [*view.memory(kept.name), *view.memory(other.name)]
    with work_folder(bank.private / "merges" / f"{kept.key}+{other.key}", settings) as work:
        try:
            merged = _merged(work, kept, other, notes)
        except CapReachedError as error:
            return Admission(name=kept.name, status="refused", reason=error.sentence)
    if isinstance(merged, Offer):
        (admission,) = admit(bank, [merged], settings)
    else:
        admission = Admission(name=kept.name, status="refused", reason=merged.strip())
    shutil.rmtree(work.path, ignore_errors=True)  # or the next try would replay this one
    return admission


def _merged(work: WorkFolder, kept: Version, other: Version, notes: list[str]) -> Offer | str:
    """Or why there is no merge."""
    regressions = [*kept.regressions.values(), *other.regressions.values()]
    failures: list[str] = []

    def objection(edit: Edit) -> str | None:
        failures[:] = failed_tests(edit.skill.files(), regressions, work.settings) if edit.skill else ()
        return "\n".join(failures) or None

    mounts = {_OTHER: work.scratch / "other", _INPUTS: work.scratch / "inputs"}
    write_tree(mounts[_OTHER], without_cases(other.files))
    write_tree(mounts[_INPUTS], {})
    commands = {}
    for number, each in enumerate(regressions, start=1):
        if each.command:
            write_tree(mounts[_INPUTS] / str(number), subtree(each.task, "environment/"))
            commands[f"{_INPUTS}/{number}"] = each.command.line()
    text = other.files[SKILL_FILE].text
    prompt = render("editor/merge.md", place=_OTHER, other=text, commands=commands, memory=notes)
    edit = edit_skill(setup_without_task(work, "editor"), kept.candidate(), prompt, mounts, objection)
    if not (edit and edit.skill):
        return edit.reason if edit else f"No merge that passes was handed in. {' '.join(failures[:3])}"
    version = Version.of(edit.skill.files(), "merged").derived_from(kept, other)
    untested = " and ".join(each.name for each in (kept, other) if not each.regressions)
    doubt = f"{untested} had no tests to hold it to." if untested else ""
    return Offer(version, passed=[each.digest for each in regressions], exact=True, doubt=doubt)
