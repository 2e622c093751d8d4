"""Runs that use a bank: they start from a skill that fits, and register what passes."""

from dataclasses import dataclass, field

from coevo.bank import intake
from coevo.bank.bank import Bank
from coevo.bank.finding import Finder
from coevo.bank.gate import Offer, admit
from coevo.bank.version import Version
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.roles import prior_work
from coevo.roles.descriptions import LOOK_ALIKES
from coevo.runs import find_frozen
from coevo.runs.folder import RunFolder
from coevo.runs.prior_work import PriorWork
from coevo.runs.records import Admission, Result, RunInfo, SkillReference, TaskReference
from coevo.runs.starting_skill import StartingSkill
from coevo.settings import Settings
from coevo.skill.spec import free_name
from coevo.store import save
from coevo.task.model import Task

_LOOKED_AT = 5


@dataclass(frozen=True)
class Opening:
    start: StartingSkill | None = None
    prior: PriorWork = field(default_factory=PriorWork)


def bank_for(task: Task, settings: Settings) -> Bank:
    if settings.bank:
        task.require_outside(Bank(settings.bank).path, "--bank")
    return Bank.of(settings, create=True)


def opening(finder: Finder, task: Task) -> Opening:
    fitting = (found.entry.name for found in finder.find(task.instruction, _LOOKED_AT) if found.fits)
    return opening_with(finder.view, task, next(filter(finder.view.is_usable, fitting), None))


def opening_with(
    view: View, task: Task, name: str | None, problem: str = "", oracle_calls: int = 0
) -> Opening:
    """`problem` is what went wrong when the skill was tried on the task, at the cost of `oracle_calls`."""
    if name is None:
        return Opening(None, PriorWork(prior_work.from_bank(view.lessons(), (), (), "")))
    version, here = view.require(name), TaskReference(name=task.name, digest=task.digest())
    cases = {key: case for key, case in version.cases.items() if not case.gives_way_to(here)}
    commands = [case.command.line() for case in cases.values() if case.command]
    origin = SkillReference(
        name=name, digest=version.entry.digest, oracle_calls=version.entry.oracle_calls + oracle_calls
    )
    return Opening(
        StartingSkill(version.candidate(), origin),
        PriorWork(
            prior_work.from_bank(view.lessons(), view.memory(name), list(dict.fromkeys(commands)), problem),
            cases,
        ),
    )


def look_alikes(finder: Finder, task: Task) -> dict[str, str]:
    """Descriptions by name. Not of a skill that fits the task, since this run's is to take its place."""
    others = [found.entry for found in finder.find(task.instruction, 2 * LOOK_ALIKES) if not found.fits]
    return {entry.name: entry.description for entry in others[:LOOK_ALIKES]}


def register(result: Result) -> Result:
    """Offer a run's skill to the run's bank, once."""
    run = RunFolder(result.run_dir)
    info = run.info()
    if not (info.settings.bank and result.passed and result.skill) or result.banked:
        return result
    bank = Bank.of(info.settings, create=True)
    found = find_frozen.find_one(result.skill, allow_unpassed=False)
    try:
        version = _version(bank, found, info)
    except InputError as error:  # the run has its skill all the same
        admission = Admission(name=found.name, status="refused", reason=str(error))
    else:
        (admission,) = admit(bank, [_offer(version, run, result)], info.settings)
    with bank.changing(f"Keep the lessons of {info.task.name}") as change:
        change.teach(run.candidate(number).card.lesson for number in range(1, (result.candidate or 0) + 1))
    result = result.model_copy(
        update={"banked": admission, "notes": (*result.notes, f"In the bank, {admission}")}
    )
    save(run.result_file, result)
    return result


def _offer(version: Version, run: RunFolder, result: Result) -> Offer:
    """Only a run that passed its whole suite has tried the cases that it inherited."""
    task = run.info().task.name
    if not result.tests_passed == result.tests_total > 0:
        return Offer(version, proof=f"the hidden tests of {task}")
    own = [case for case in version.own_cases.values() if case.manifest]
    passed = {case.digest for case in (*own, *PriorWork.of(run).cases.values())}
    return Offer(version, passed, proof="" if own else f"the suite of {task}")


def _version(bank: Bank, found: find_frozen.Found, info: RunInfo) -> Version:
    """It replaces the skill that it came from, or that its task gave before. It displaces no other."""
    finder = Finder.of(bank)
    if info.origin and _descends(found, info.origin, finder.view):
        return intake.of_frozen(found, "refined", info.task_path)
    return intake.of_frozen(found, "evolved", info.task_path, _name_for(found, info.task, finder))


def _descends(found: find_frozen.Found, origin: SkillReference, view: View) -> bool:
    """From the bank's skill of its name. A version that was added may have been another skill altogether."""
    for then, entry in view.history(found.name):
        if entry.digest == origin.digest:
            return True
        if entry.how == "added" and (added := then.require(found.name)).is_intact:
            return Version.of(found.frozen.files, "refined").is_edit_of(added)
    return False


def _name_for(found: find_frozen.Found, task: TaskReference, finder: Finder) -> str:
    """That of the skill that this task gave before, or else a free one."""
    about = f"{found.name} {found.frozen.candidate().card.description}"
    for each in finder.find(about, _LOOKED_AT):
        if task.key in each.entry.tasks:
            return each.entry.name
    taken: set[str] = set()
    while True:
        name = free_name(found.name, taken)
        entry = finder.view.entry(name)
        if entry is None or task.key in entry.tasks:  # the search passes over one that is archived
            return name
        taken.add(name)
