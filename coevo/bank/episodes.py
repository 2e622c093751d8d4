"""Putting episodes in a bank, beside what it knows of their sessions already."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from coevo.bank.bank import Bank, Change
from coevo.bank.records import USAGE, Use, now
from coevo.logs.episodes import FOLDER, Episode, Summary, conversations, precedence

Status = Literal["added", "updated", "unchanged"]


def store(bank: Bank, episodes: Sequence[Episode], message: str) -> list[tuple[Status, Episode]]:
    """In one commit, or in none if nothing is new. Gives each session as it now stands."""
    if not episodes:
        return []
    with bank.changing(message) as change:
        before = change.view.documents_at((episode.path for episode in episodes), Episode)
        after = dict(before)
        for episode in episodes:
            after[episode.path] = after.get(episode.path, episode).merged(episode)
        changed = {path: episode for path, episode in after.items() if episode != before.get(path)}
        for episode in changed.values():
            put(change, episode)
    statuses: dict[str, Status] = {path: "updated" if path in before else "added" for path in changed}
    return [(statuses.get(path, "unchanged"), episode) for path, episode in after.items()]


def put(change: Change, episode: Episode) -> None:
    change.save(episode.path, episode)
    for use in _uses(episode):
        change.save(use.path, use)


def count_uses_once(bank: Bank) -> set[tuple[str, str]]:
    """Leaves each conversation one use of a skill. Gives the others, by skill and episode."""
    with bank.changing("Count the history that logs repeat once") as change:
        summaries = []
        ranked: list[tuple[tuple[int, str], Use]] = []
        for episode in change.view.documents(FOLDER, Episode):
            summaries.append(Summary.of(episode))
            ranked += ((precedence(episode.outcome, episode.id), use) for use in _uses(episode))
        conversation, recorded = conversations(summaries), set(change.view.paths(USAGE))
        counted: dict[tuple[str, str], Use] = {}
        repeats = set()
        for _, use in sorted(ranked, key=lambda each: each[0]):
            if counted.setdefault((use.name, conversation[use.id]), use) is not use:
                repeats.add((use.name, use.id))
                if use.path in recorded:
                    change.write(use.path, None)
            elif use.path not in recorded:
                change.save(use.path, use)
    return repeats


def _uses(episode: Episode) -> list[Use]:
    """coevo's own episodes, such as rehearsals, are none."""
    skills = () if episode.agent.startswith("coevo") else episode.skills
    passed = None if episode.outcome == "unknown" else episode.outcome == "success"
    use = partial(Use, id=episode.id, source="log", model_labelled=episode.outcome_source == "model")
    return [use(name=name, when=episode.started or now(), passed=passed) for name in skills]
