"""Which logs bear on which skill, and which of them are weighed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Self

from coevo.files import digest
from coevo.logs.episodes import Episode, Outcome
from coevo.logs.forks import Lineage, conversations, precedence
from coevo_retrieval.clusters import clusters

MAX_FAILURES = 6
MAX_SUCCESSES = 4
MAX_CLUSTERED = 3000
_REQUEST_CHARACTERS = 2000


@dataclass(frozen=True)
class Log:
    """As much of an episode as it takes to group it, so that a bank's logs need not fit in memory."""

    id: str
    user: str
    skills: tuple[str, ...]
    outcome: Outcome
    request: str
    digest: str
    when: float
    lineage: Lineage = field(default_factory=Lineage)

    @classmethod
    def of(cls, episode: Episode) -> Self:
        when = episode.started.timestamp() if episode.started else 0
        request = episode.request[:_REQUEST_CHARACTERS]
        about = episode.id, episode.user, episode.skills, episode.outcome
        return cls(*about, request, episode.digest, when, Lineage.of(episode))


@dataclass(frozen=True)
class Group:
    skill: str | None
    failures: Sequence[Log]
    """Latest first, as are the successes."""
    successes: Sequence[Log]

    @property
    def subject(self) -> str:
        return self.skill or f"new-{digest(self.failures[-1].id)[:8]}"

    def too_thin(self, min_failures: int, min_users: int) -> str | None:
        users = len({log.user for log in self.failures})
        if len(self.failures) >= min_failures and users >= min_users:
            return None
        return (
            f"Too little evidence. Failures: {len(self.failures)}, where {min_failures} are wanted. "
            f"Users with one: {users}, where {min_users} are wanted."
        )


@dataclass(frozen=True)
class Sample:
    shown: Sequence[Log]
    """To whoever proposes the change."""
    kept_back: Sequence[Log]

    @classmethod
    def of(cls, group: Group) -> Self:
        """A third is kept back, from the users who have most, so that no lone voice goes unheard."""
        failures, successes = fair(group.failures, MAX_FAILURES), fair(group.successes, MAX_SUCCESSES)
        kept = [*_last(failures, max(1, len(failures) // 3)), *_last(successes, round(len(successes) / 3))]
        return cls([log for log in (*failures, *successes) if log not in kept], kept)

    @property
    def logs(self) -> list[Log]:
        return [*self.shown, *self.kept_back]


def groups(logs: Iterable[Log], answered: Collection[tuple[str | None, str]]) -> Iterator[Group]:
    """The groups that have a failure. One that a change has `answered`, by skill and id, does not count."""
    by_skill: dict[str | None, list[Log]] = {}
    for skill, log in sorted(_counted(list(logs), answered), key=lambda each: (-each[1].when, each[1].id)):
        by_skill.setdefault(skill, []).append(log)
    unskilled = [log for log in by_skill.pop(None, []) if log.request][:MAX_CLUSTERED]
    clustered = [
        [unskilled[n] for n in sorted(each)] for each in clusters([log.request for log in unskilled])
    ]
    for skill, members in (*sorted(by_skill.items()), *((None, each) for each in clustered)):
        if failures := [log for log in members if log.outcome == "failure"]:
            yield Group(skill, failures, [log for log in members if log.outcome == "success"])


def _counted(logs: list[Log], answered: Collection[tuple[str | None, str]]) -> list[tuple[str | None, Log]]:
    """For each skill, one log of each conversation."""
    conversation = conversations([(log.id, log.lineage) for log in logs])
    settled = {(skill, conversation.get(name)) for skill, name in answered}
    counted: dict[tuple[str | None, str], Log] = {}
    for log in sorted(logs, key=lambda log: precedence(log.outcome, log.id)):
        for skill in log.skills or [None]:
            key = skill, conversation[log.id]
            if log.outcome == "success" or (log.outcome == "failure" and key not in settled):
                counted.setdefault(key, log)
    return [(skill, log) for (skill, _), log in counted.items()]


def fair(logs: Sequence[Log], limit: int) -> list[Log]:
    """Users take turns, and the turns end when only one has any left. So none has more than the rest."""
    by_user: dict[str, list[Log]] = {}
    for log in logs:
        by_user.setdefault(log.user, []).append(log)
    turns = ([log for log in turn if log] for turn in zip_longest(*by_user.values()))
    return [log for turn in turns if len(turn) >= min(2, len(by_user)) for log in turn][:limit]


def _last(logs: list[Log], number: int) -> list[Log]:
    return logs[-number:] if number else []
