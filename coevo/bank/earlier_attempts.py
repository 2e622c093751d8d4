"""Earlier attempts at a job, as the generator is shown them."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from coevo.bank.bank import Bank
from coevo.bank.records import INFO
from coevo.errors import InputError
from coevo.logs.discovery import read_logs
from coevo.logs.episodes import FOLDER, Episode
from coevo.roles import prior_work
from coevo.task.model import Task
from coevo_retrieval.clusters import SAME_JOB
from coevo_retrieval.topics import likeness, topic


def briefing(sources: Sequence[Path], task: Task) -> str:
    """Successes and failures take turns. An attempt with no outcome is left out, since it would mislead."""
    paths = [source.expanduser().resolve() for source in sources]
    for path in paths:
        task.require_apart(path, "--from-trajectories")
    episodes = [episode for path in paths for episode in _episodes(path, task)]
    kinds = ([each for each in episodes if each.outcome == outcome] for outcome in ("success", "failure"))
    chosen = [episode for pair in zip_longest(*kinds) for episode in pair if episode][
        : prior_work.MAX_ATTEMPTS
    ]
    if not chosen:
        raise InputError(
            f"{', '.join(map(str, sources))}: no attempt has a known outcome. Name runs, evaluations or "
            "trials with a reward. Or label the logs with `coevo logs import`, and name that bank."
        )
    return prior_work.from_attempts(
        [prior_work.Attempt(episode.outcome, episode.chain) for episode in chosen]
    )


def _episodes(path: Path, task: Task) -> list[Episode]:
    """A bank has logs of many jobs, of which those that ask for this one are taken."""
    if not (path / INFO).exists():
        return read_logs([path])
    job, stored = topic((task.instruction, 1)), Bank.open(path).now().documents(FOLDER, Episode)
    return [each for each in stored if likeness(job, topic((each.request, 1))) >= SAME_JOB]
