"""A result with the state of its services: keeping both, and giving another sandbox's services that state.

Services that all have volumes are stopped, and those are copied. With any other, the work is done again.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coevo.errors import UnavailableError
from coevo.sandbox.base import Limits, Sandbox, ServiceSet
from coevo.sandbox.history import read_history
from coevo.sandbox.hosts.policy import Policy
from coevo.sandbox.sandboxes import Sandboxes
from coevo.sandbox.snapshot import Part, Snapshot
from coevo.store import temporary_folder

_VOLUMES = "volumes"
_HISTORY = "history"
_EDITED = "edited"
"""Marks a result whose files are not those that its history makes."""


def keep(sandboxes: Sandboxes, sandbox: Sandbox, archive: Path, beside: Iterable[Part] = ()) -> Snapshot:
    """The result of a sandbox that was opened `for_work`."""
    if not sandbox.services:
        return sandbox.snapshot(archive, beside)
    with temporary_folder(sandboxes.scratch) as folder:
        if history := sandbox.spec.history:
            state = history.save(_HISTORY, folder / "state")
        else:
            sandbox.services.save_volumes(file := folder / "state")
            with file.open("rb") as stream:
                state = Part(_VOLUMES, file, hashlib.file_digest(stream, "sha256").hexdigest())
        return sandbox.snapshot(archive, [*beside, state])


def inherited(result: Snapshot, folder: Path) -> list[Part]:
    """What a result takes over from one whose files it has changed. The parts' files are put in `folder`."""
    (mark := folder / _EDITED).touch()
    parts = result.parts(folder)
    return list((parts | {_EDITED: Part(_EDITED, mark, "")} if _HISTORY in parts else parts).values())


@contextmanager
def with_services_of(result: Snapshot, sandboxes: Sandboxes, sandbox: Sandbox) -> Iterator[Snapshot]:
    """Gives the result whose files go with that state: a service may make up new ids for work done again."""
    if not sandbox.services:
        yield result
        return
    with temporary_folder(sandboxes.scratch) as folder:
        parts = result.parts(folder)
        sandbox.services.reset(parts[_VOLUMES].file if _VOLUMES in parts else None)
        if _HISTORY in parts:
            redone = _redo(sandboxes, sandbox.services, parts[_HISTORY].file, folder / _HISTORY)
            result = result if _EDITED in parts else redone
        yield result


def _redo(sandboxes: Sandboxes, services: ServiceSet, archive: Path, folder: Path) -> Snapshot:
    """In a sandbox of its own, so that no grader sees the skill."""
    history = read_history(archive, folder)
    mounts = {place: folder / source for place, source in history.mounts.items()}
    if missing := next((source for source in mounts.values() if not source.exists()), None):
        raise UnavailableError(
            f"{missing} is gone, and the work that used it must be done again to be tested."
        )
    answers, options = (answer.encode() for answer in history.answers), history.options
    options["limits"] = Limits(**options["limits"])
    if isinstance(options["network"], dict):
        options["network"] = Policy(**options["network"])
    if history.answers:
        options["answer"] = lambda _: next(answers, b"null")
    with sandboxes.open(**options, mounts=mounts, services=services) as sandbox:
        for action in history.actions:
            if action.command is not None:
                sandbox.run(action.command, action.upkeep)
            else:
                with (folder / str(action.archive)).open("rb") as files:
                    sandbox.unpack(files)
        return sandbox.snapshot(folder / "result")
