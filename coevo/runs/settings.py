"""Fixing, at the start of a run, each setting that depends on the task or the machine."""

from pathlib import Path

from coevo.errors import InputError
from coevo.sandbox.choose import choose
from coevo.settings import REVISIONS, Mode, SandboxKind, Settings
from coevo.task.model import Task


def resolve_settings(settings: Settings, task: Task, sandbox: SandboxKind | None = None) -> Settings:
    """Given a `sandbox`, the machine is not asked whether it works."""
    task.given(settings.secrets)
    mode: Mode = (settings.mode or "oracle") if task.hidden_tests else "open"
    revisions = REVISIONS[mode] if settings.max_revisions is None else settings.max_revisions
    describes = not task.hidden_tests if settings.try_description is None else settings.try_description
    return settings.updated(
        {
            "mode": mode,
            "max_revisions": 0 if settings.one_pass else revisions,
            "surrogate": settings.surrogate and not settings.one_pass,
            "try_description": describes and settings.surrogate and not settings.one_pass,
            "docs": [_docs(folder, task) for folder in settings.docs],
            "replay": settings.replay and settings.replay.expanduser().resolve(),
            "bank": settings.bank and settings.bank.expanduser().resolve(),
            "sandbox": sandbox or choose(settings, task.environment),
        }
    )


def _docs(pattern: Path, task: Task) -> Path:
    folder = Path(str(pattern).replace("{task}", task.name)).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. --docs takes a folder of documents.")
    task.require_apart(folder, "--docs")  # the filter would let a bare answer through
    return folder
