"""What a run starts from: a bank's skill that fits its task, the bank's lessons, and earlier attempts."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from coevo.bank.bank import Bank
from coevo.bank.find_skill import Finder
from coevo.bank.records import INFO
from coevo.bank.view import View
from coevo.errors import InputError
from coevo.logs.discovery import read_logs
from coevo.logs.episodes import FOLDER, Episode
from coevo.roles import generator
from coevo.roles.descriptions import LOOK_ALIKES
from coevo.runs.records import SkillReference, TaskReference
from coevo.runs.starting_skill import PriorWork, StartingSkill
from coevo.settings import Settings
from coevo.task.model import Task
from coevo_retrieval.clustering import SAME_JOB
from coevo_retrieval.similarity import cosine, term_vector

_LOOKED_AT = 5


def bank_for(task: Task, settings: Settings) -> Bank:
    if settings.bank:
        task.require_outside(Bank(settings.bank).path, "--bank")
    return Bank.of(settings, create=True)


def starting_point(finder: Finder, task: Task) -> PriorWork:
    fitting = (found.entry.name for found in finder.find(task.instruction, _LOOKED_AT) if found.fits)
    return starting_from(finder.view, task, next(filter(finder.view.is_usable, fitting), None))


def starting_from(view: View, task: Task, name: str | None, problem: str = "", calls: int = 0) -> PriorWork:
    """`problem` is what went wrong when the skill was tried on the task, at the cost of oracle `calls`."""
    if name is None:
        return PriorWork(generator.from_bank(view.lessons(), (), (), ""))
    version, here = view.require(name), TaskReference(name=task.name, digest=task.digest())
    kept = {key: each for key, each in version.regressions.items() if not each.gives_way_to(here)}
    commands = list(dict.fromkeys(each.command.line() for each in kept.values() if each.command))
    briefing = generator.from_bank(view.lessons(), view.memory(name), commands, problem)
    calls += version.entry.oracle_calls
    origin = SkillReference(name=name, digest=version.entry.digest, oracle_calls=calls)
    return PriorWork(briefing, kept, StartingSkill(version.candidate(), origin))


def look_alikes(finder: Finder, task: Task) -> dict[str, str]:
    """Descriptions by name. Not of a skill that fits the task, since this run's is to take its place."""
    others = [found.entry for found in finder.find(task.instruction, 2 * LOOK_ALIKES) if not found.fits]
    return {entry.name: entry.description for entry in others[:LOOK_ALIKES]}


def earlier_attempts(sources: Sequence[Path], task: Task) -> str:
    """Successes and failures take turns. An attempt with no outcome is left out, since it would mislead."""
    paths = [source.expanduser().resolve() for source in sources]
    for path in paths:
        task.require_apart(path, "--from-trajectories")
    episodes = [episode for path in paths for episode in _episodes(path, task)]
    kinds = ([each for each in episodes if each.outcome == outcome] for outcome in ("success", "failure"))
    in_turns = islice(filter(None, chain.from_iterable(zip_longest(*kinds))), generator.MAX_ATTEMPTS)
    chosen = [(each.outcome, each.chain) for each in in_turns]
    if not chosen:
        raise InputError(
            f"{', '.join(map(str, sources))}: no attempt has a known outcome. Name runs, evaluations or "
            "trials with a reward. Or label the logs with `coevo logs import`, and name that bank."
        )
    return generator.from_attempts(chosen)


def _episodes(path: Path, task: Task) -> list[Episode]:
    """A bank has logs of many jobs, of which those that ask for this one are taken."""
    if not (path / INFO).exists():
        return read_logs([path])
    job, stored = term_vector((task.instruction, 1)), Bank.open(path).now().documents(FOLDER, Episode)
    return [each for each in stored if cosine(job, term_vector((each.request, 1))) >= SAME_JOB]
