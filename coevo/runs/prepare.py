"""Before a run starts: reading the task, and fixing each setting that depends on it or on the machine."""

import os
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coevo.errors import InputError
from coevo.models.journal import Replay
from coevo.models.subscription.model import program_of
from coevo.programs import find_program
from coevo.sandbox.choose import choose
from coevo.settings import REVISIONS, Mode, SandboxKind, Settings
from coevo.skill.load import load_skill, place_of
from coevo.skill.rules import slug
from coevo.task.evals import FILE as EVALS
from coevo.task.evals import read_evals
from coevo.task.inline_task import InlineTask, UserFiles
from coevo.task.instruction import words_of
from coevo.task.load import load_task
from coevo.task.model import NO_REQUEST, Task
from coevo.task.sandbox_setup import hosts_for
from coevo.task.variables import Variables

_WORDS_IN_A_NAME = 5


def read_task(
    task: str | os.PathLike[str] | None, own: UserFiles | None, settings: Settings, skill: Path | None = None
) -> tuple[Task, InlineTask | None]:
    """Until an inline task is written, its `Task` has only a name and an instruction."""
    if task is None:
        return _task_of_cases(skill, own, settings)
    is_old = replays_format_1(settings)
    if own is None:
        return load_task(Path(task), settings.allow_env, is_old), None
    secrets = Variables().passing(settings.secrets).secrets
    words = secrets.mask_text(words_of(task))
    banks = [settings.bank] if settings.bank else []
    inline = InlineTask.of(words, own, banks, secrets, bool(settings.replay), as_in_format_1=is_old)
    name = slug(" ".join(words.split()[:_WORDS_IN_A_NAME]))
    return replace(Task.blank(Path(name)), instruction=inline.instruction), inline


def replays_format_1(settings: Settings) -> bool:
    """A recording that cannot be read is refused later, by whoever needs its replies."""
    with suppress(InputError):
        return settings.replay is not None and Replay(settings.replay.expanduser()).format == 1
    return False


def _task_of_cases(path: Path | None, own: UserFiles | None, settings: Settings) -> tuple[Task, InlineTask]:
    if path is None or own:
        raise InputError("Name a task. Only --skill, with a skill that has cases, can do without one.")
    skill = load_skill(path)
    if not read_evals(skill.files, place_of(path)):
        raise InputError(
            f"{path} has no cases in {EVALS}. Say what it is for, and the tester writes some: "
            f"coevo evolve 'a request that it should serve' --inputs FOLDER --skill {shlex.quote(str(path))}"
        )
    if settings.one_pass or not settings.surrogate:
        raise InputError(
            "With no task, only the cases can guide a run. Leave out --one-pass and --no-surrogate."
        )
    return replace(Task.blank(Path(skill.slug)), instruction=NO_REQUEST), InlineTask(NO_REQUEST, {}, ())


def resolve_settings(settings: Settings, task: Task, sandbox: SandboxKind | None = None) -> Settings:
    """Given a `sandbox`, the machine is not asked whether it works."""
    task.given(settings.secrets)
    hosts_for(task, settings)
    mode: Mode = (settings.mode or "oracle") if task.hidden_tests else "open"
    revisions = REVISIONS[mode] if settings.max_revisions is None else settings.max_revisions
    describes = not task.hidden_tests if settings.try_description is None else settings.try_description
    return settings.updated(
        {
            "mode": mode,
            "drafts": settings.drafts if settings.drafts > 1 else 1 + len(settings.rival_models),
            "max_revisions": 0 if settings.one_pass else revisions,
            "surrogate": settings.surrogate and not settings.one_pass,
            "try_description": describes
            and task.has_request
            and settings.surrogate
            and not settings.one_pass,
            "docs": [_docs(folder, task) for folder in settings.docs],
            "replay": settings.replay and settings.replay.expanduser().resolve(),
            "responses": settings.responses and settings.responses.expanduser().resolve(),
            "bank": settings.bank and settings.bank.expanduser().resolve(),
            "sandbox": sandbox or choose(settings, task.environment),
        }
    )


def require_agent(settings: Settings) -> str:
    """The fresh agent's name, with a real one's version. Raises if it could not work."""
    if settings.agent == "coevo":
        return "coevo's own"
    if program_of(model := settings.model_for("fresh_agent") or ""):
        raise InputError(
            f"--agent {settings.agent} cannot use {model}: no login enters a sandbox, so neither does a "
            "subscription. Give the fresh agent a model with an API key, or a local one."
        )
    if settings.sandbox == "none":
        raise InputError(f"--agent {settings.agent} works only in bubblewrap or Docker. Change --sandbox.")
    return find_program(settings.agent).label


def _docs(pattern: Path, task: Task) -> Path:
    folder = Path(str(pattern).replace("{task}", task.name)).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. --docs takes a folder of documents.")
    task.require_apart(folder, "--docs")  # the filter would let a bare answer through
    return folder
