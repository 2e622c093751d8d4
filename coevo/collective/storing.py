"""Putting episodes in a bank, beside what it knows of their sessions already."""

from collections.abc import Sequence
from typing import Literal

from coevo.bank.bank import Bank
from coevo.bank.change import Change
from coevo.bank.records import Use, now
from coevo.collective.episodes import Episode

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
        stored: list[tuple[Status, Episode]] = []
        for path, episode in after.items():
            if episode == before.get(path):
                stored.append(("unchanged", episode))
            else:
                put(change, episode)
                stored.append(("updated" if path in before else "added", episode))
    return stored


def put(change: Change, episode: Episode) -> None:
    """It counts as a use of its skills, unless it is coevo's own, such as a rehearsal."""
    change.save(episode.path, episode)
    for name in () if episode.agent.startswith("coevo") else episode.skills:
        use = Use(
            id=episode.id,
            name=name,
            when=episode.started or now(),
            passed=None if episode.outcome == "unknown" else episode.outcome == "success",
            source="log",
            model_labelled=episode.outcome_source == "model",
        )
        change.save(use.path, use)
