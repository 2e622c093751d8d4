"""Asking the editor what the logs call for."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from coevo.bank.version import Version
from coevo.harness.harness import setup_without_task
from coevo.logs.episodes import Episode, Outcome
from coevo.models.work_folder import WorkFolder
from coevo.roles.editor import Edit, Editor
from coevo.roles.templates import render

_SHOWN_CHARACTERS = 80_000
_LABEL = re.compile(r"\bL\d+\b")


@dataclass(frozen=True)
class Proposal:
    version: Version | None
    """None if nothing should be done."""
    reason: str
    cited: tuple[str, ...]


def propose(
    work: WorkFolder,
    old: Version | None,
    memory: Sequence[str],
    shown: Sequence[Episode],
    taken: Collection[str],
) -> Proposal | None:
    """None if the model gave no usable reply. A new skill may not have a name that is `taken`."""
    labelled = {f"L{number}": episode for number, episode in enumerate(shown, start=1)}

    def cited(edit: Edit) -> list[Episode]:
        labels = dict.fromkeys(_LABEL.findall(edit.evidence))
        return [labelled[label] for label in labels if label in labelled]

    def objection(edit: Edit) -> str | None:
        if edit.skill and not any(episode.outcome == "failure" for episode in cited(edit)):
            return "A change needs `evidence:` with the label of a failure that it mends, such as L1."
        if edit.skill and not old and edit.skill.card.name in taken:
            return f"The team has a skill named {edit.skill.card.name}. Choose another name, or skip."
        return None

    prompt = render(
        "editor/learn.md",
        successes=_quoted(labelled, "success"),
        failures=_quoted(labelled, "failure"),
        memory=memory,
        refining=old is not None,
    )
    editor = Editor(setup_without_task(work, "editor"))
    edit = editor.edit(old.candidate() if old else None, prompt, {}, objection)
    if edit is None:
        return None
    logs = tuple(episode.id for episode in cited(edit))
    ids = {label: episode.id for label, episode in labelled.items()}
    reason = _LABEL.sub(lambda found: ids.get(found[0], found[0]), edit.reason)
    version = Version.of(edit.skill.files(), "learnt", logs=logs) if edit.skill else None
    return Proposal(version.derived_from(old) if version and old else version, reason, logs)


def _quoted(labelled: Mapping[str, Episode], outcome: Outcome) -> list[tuple[str, int, str]]:
    """Of each log with this outcome: its label, a number for its user, and its text."""
    share = _SHOWN_CHARACTERS // len(labelled)
    users = list(dict.fromkeys(episode.user for episode in labelled.values()))
    return [
        (label, users.index(episode.user) + 1, episode.as_text(share))
        for label, episode in labelled.items()
        if episode.outcome == outcome
    ]
