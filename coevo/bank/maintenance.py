"""Notes, archiving, rollback and approval: what a person does to a bank's skills. Nothing is deleted."""

from coevo.bank.bank import Bank
from coevo.bank.gate import Offer, admit
from coevo.bank.records import Entry, now
from coevo.errors import InputError
from coevo.runs.records import Admission
from coevo.settings import Settings
from coevo.skill import memory
from coevo_retrieval.words import words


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


def approve(bank: Bank, typed: str, forced: bool, settings: Settings) -> Admission:
    """`typed` is a pending version's id, or the name of a skill that has just one."""
    view = bank.now()
    keys = [key for key, entry in view.pending().items() if typed in (key, entry.name)]
    if len(keys) > 1:
        raise InputError(f"{typed} has several pending versions. Name one: {', '.join(keys)}.")
    if not (version := view.pending_version(keys[0] if keys else typed)).is_intact:
        raise InputError(f"{version.key} was changed with git alone. Run `coevo bank add` on it instead.")
    return admit(bank, [Offer(version, exact=True, approved=True, forced=forced)], settings)[0]
