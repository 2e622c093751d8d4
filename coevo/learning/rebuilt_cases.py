"""Cases rebuilt from logs: small tasks with hidden tests, vetted before they judge anything."""

from pathlib import Path

from coevo.bank.git import is_storable
from coevo.errors import InputError
from coevo.files import File, Tree
from coevo.harness.harness import setup_without_task
from coevo.harness.task_audit import audit
from coevo.logs.episodes import Episode
from coevo.models.work_folder import WorkFolder
from coevo.roles import rebuilder
from coevo.roles.submission import CASE
from coevo.store import temporary_folder, write_tree
from coevo.task.load import CONFIG, INSTRUCTION, load_task
from coevo.task.model import Task

FOLDER = "rebuilt"
"""In a bank, with a folder for each log."""

_SHOWN_CHARACTERS = 40_000
_PARTS = (INSTRUCTION, "environment/", "tests/", "solution/")
_NOT_FROM_A_LOG = ("environment/Dockerfile", "environment/docker-compose", "environment/compose")
_CONFIG = File(b'[environment]\nnetwork_mode = "no-network"\n\n[agent]\ntimeout_sec = 120\n')


def rebuild(work: WorkFolder, episode: Episode) -> Tree:
    """Empty if no case could be made."""

    def objection(files: Tree) -> str | None:
        if unwanted := [name for name in files if not _is_allowed(name)]:
            return f"Remove {', '.join(unwanted)}: a case has only {', '.join(_PARTS)}, and no image."
        with temporary_folder(work.scratch) as folder:
            try:
                found = audit(as_task(files, folder), work.settings.updated({"max_mutants": 0})).problems
            except InputError as error:
                found = (str(error),)
            return "\n".join(found).replace(str(folder), CASE) or None

    setup = setup_without_task(work, "rebuilder")
    return rebuilder.rebuild(setup, episode.as_text(_SHOWN_CHARACTERS), objection) or {}


def as_task(files: Tree, folder: Path) -> Task:
    """What came of a log has no say in its sandbox: it builds no image, and gets no network or variable."""
    write_tree(folder, {**{name: file for name, file in files.items() if _is_allowed(name)}, CONFIG: _CONFIG})
    return load_task(folder)


def _is_allowed(name: str) -> bool:
    return name.startswith(_PARTS) and not name.startswith(_NOT_FROM_A_LOG) and is_storable(name)
