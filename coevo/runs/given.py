"""A task as a user gives it: a folder or a file, or else words with files of their own."""

import os
from dataclasses import replace
from pathlib import Path

from coevo.settings import Settings
from coevo.skill.spec import slug
from coevo.task.brief import Brief, OwnFiles
from coevo.task.load import load_task
from coevo.task.model import Task
from coevo.task.sentence import words_of
from coevo.task.variables import Variables

_WORDS_IN_A_NAME = 5


def read_given(
    task: str | os.PathLike[str], own: OwnFiles | None, settings: Settings
) -> tuple[Task, Brief | None]:
    """With a brief, the task has only its name and its instruction."""
    if own is None:
        return load_task(Path(task), settings.allow_env), None
    secrets = Variables().passing(settings.secrets).secrets
    words = secrets.mask_text(words_of(task))
    brief = Brief.of(words, own, [settings.bank] if settings.bank else [], secrets, bool(settings.replay))
    name = slug(" ".join(words.split()[:_WORDS_IN_A_NAME]))
    return replace(Task.blank(Path(name)), instruction=brief.instruction), brief
