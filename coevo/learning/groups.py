"""Which logs bear on which skill, and which of them are weighed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from coevo.files import digest
from coevo.logs.episodes import Summary, conversations, precedence
from coevo_retrieval.clustering import clusters

MAX_FAILURES = 6
MAX_SUCCESSES = 4
MAX_CLUSTERED = 3000

Answered = Collection[tuple[str | None, str]]
"""Failures that a change has answered, by skill and id. They count no more."""


@dataclass(frozen=True)
class Group:
    skill: str | None
    failures: Sequence[Summary]
    """Latest first, as are the successes."""
    successes: Sequence[Summary]

    @property
    def subject(self) -> str:
        return self.skill or f"new-{digest(self.failures[-1].id)[:8]}"

    def lack_of_evidence(self, min_failures: int, min_users: int) -> str | None:
        users = len({log.user for log in self.failures})
        if len(self.failures) >= min_failures and users >= min_users:
            return None
        failures = f"Failures: {len(self.failures)}, where {min_failures} are wanted."
        return f"Too little evidence. {failures} Users with one: {users}, where {min_users} are wanted."

    def sample(self) -> tuple[list[Summary], list[Summary]]:
        """The logs that the editor is shown, and those that are held out to test its change.

        A third is held out, from the users who have most, so that a user with one log is still shown.
        """
        failures, successes = _fair(self.failures, MAX_FAILURES), _fair(self.successes, MAX_SUCCESSES)
        held_out = failures[-max(1, len(failures) // 3) :] + successes[round(len(successes) * 2 / 3) :]
        return [log for log in failures + successes if log not in held_out], held_out


def groups(logs: Iterable[Summary], answered: Answered) -> Iterator[Group]:
    """The groups that have a failure."""
    by_skill: dict[str | None, list[Summary]] = {}
    for skill, log in sorted(_counted(list(logs), answered), key=lambda each: (-each[1].when, each[1].id)):
        by_skill.setdefault(skill, []).append(log)
    unskilled = [log for log in by_skill.pop(None, []) if log.request][:MAX_CLUSTERED]
    alike = clusters([log.request for log in unskilled])
    clustered = [(None, [unskilled[n] for n in sorted(cluster)]) for cluster in alike]
    for skill, members in (*sorted(by_skill.items()), *clustered):
        if failures := [log for log in members if log.outcome == "failure"]:
            yield Group(skill, failures, [log for log in members if log.outcome == "success"])


def _counted(logs: list[Summary], answered: Answered) -> list[tuple[str | None, Summary]]:
    """For each skill, one log of each conversation."""
    conversation = conversations(logs)
    answered_in = {(skill, conversation.get(name)) for skill, name in answered}
    counted: dict[tuple[str | None, str], Summary] = {}
    for log in sorted(logs, key=lambda log: precedence(log.outcome, log.id)):
        for skill in log.skills or [None]:
            key = skill, conversation[log.id]
            if log.outcome == "success" or (log.outcome == "failure" and key not in answered_in):
                counted.setdefault(key, log)
    return [(skill, log) for (skill, _), log in counted.items()]


def _fair(logs: Sequence[Summary], limit: int) -> list[Summary]:
    """Users take turns, and the turns end when only one has any left. So none has more than the rest."""
    by_user: dict[str, list[Summary]] = {}
    for log in logs:
        by_user.setdefault(log.user, []).append(log)
    turns = ([log for log in turn if log] for turn in zip_longest(*by_user.values()))
    return [log for turn in turns if len(turn) >= min(2, len(by_user)) for log in turn][:limit]
