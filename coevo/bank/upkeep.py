"""What a person does to the skills in a bank. None of it deletes anything."""

from collections.abc import Callable, Sequence
from pathlib import Path

from coevo.bank import intake
from coevo.bank.bank import Bank
from coevo.bank.gate import Offer, admit
from coevo.bank.git import in_lots
from coevo.bank.records import INFO, SKILLS, Entry, now
from coevo.errors import InputError, file_errors
from coevo.runs.folder import RunFolder, best_run
from coevo.runs.frozen import EVIDENCE
from coevo.runs.records import Admission
from coevo.settings import Settings
from coevo.skill import memory
from coevo.skill.ignore import NEVER, PACKAGES
from coevo.skill.load import is_skill, memory_in, place_of
from coevo_retrieval.words import words

_SKIPPED = {*NEVER, *PACKAGES}


def skills_in(source: Path) -> list[Path]:
    """`source` is a skill, a run, a batch, a bank, or a folder with those at any depth."""
    source = source.expanduser()
    with file_errors(source):
        found = [source] if is_skill(source) or not source.is_dir() else found_below(source)
    if not found:
        raise InputError(f"{source} holds no skill, which is a folder with SKILL.md or a .skill zip.")
    return found


def found_below(folder: Path, is_wanted: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """Skills, and any other folders that are wanted whole."""
    if is_wanted(folder):
        return [folder]
    if RunFolder(folder).info_file.exists():
        return [RunFolder(folder).skill()]
    if (folder / "batch.json").exists():
        results = (run.result() for run in map(best_run, sorted(folder.glob("runs/*/"))) if run)
        return [result.skill for result in results if result and result.passed and result.skill]
    if (folder / INFO).exists() and (folder / ".git").exists():  # its candidates have passed no gate
        return list(filter(is_skill, sorted(folder.glob(f"{SKILLS}/*/"))))
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if is_skill(path) and path.suffix != ".zip":
            found.append(path)
        elif path.is_dir() and not (path.is_symlink() or path.name in _SKIPPED or path.suffix == EVIDENCE):
            found += found_below(path, is_wanted)
    return found


def add(
    bank: Bank, skills: Sequence[Path], task: Path | None, settings: Settings
) -> list[Admission | InputError]:
    """One that cannot be read does not stop the others."""
    results: dict[Path, Admission | InputError] = {}
    for paths in in_lots(skills):
        offers = {}
        for path in paths:
            try:
                notes = memory.read(memory_in(path))
                is_in_place = place_of(path).parent == bank.path / SKILLS
                offers[path] = Offer(intake.read(path, task), notes=notes, named_only=not is_in_place)
            except InputError as error:
                results[path] = error
        results |= zip(offers, admit(bank, list(offers.values()), settings), strict=True)
    return [results[path] for path in skills]


def note(bank: Bank, typed: str, text: str) -> list[str]:
    """Gives the skill's memory as it then is."""
    if not words(text) or len(memory.one_line(text)) > memory.MAX_NOTE:
        raise InputError(f"A note is a few words, of at most {memory.MAX_NOTE} characters.")
    name = bank.now().require(typed).name
    with bank.changing(f"Add a note to {name}") as change:
        change.note(name, [text])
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
        new = old.having(version=current.version + 1, how="rolled back", parents=parents, made=now())
        change.put(new)
    return new.entry


def approve(bank: Bank, typed: str, forced: bool, settings: Settings) -> Admission:
    """`typed` is a candidate's id, or the name of a skill that has just one."""
    view = bank.now()
    keys = [key for key, entry in view.candidates().items() if typed in (key, entry.name)]
    if len(keys) > 1:
        raise InputError(f"{typed} has several candidates. Name one: {', '.join(keys)}.")
    if not (candidate := view.candidate(keys[0] if keys else typed)).is_intact:
        raise InputError(
            f"{candidate.key} has been changed with git alone. Run `coevo bank add` on it instead."
        )
    return admit(bank, [Offer(candidate, exact=True, approved=True, forced=forced)], settings)[0]
