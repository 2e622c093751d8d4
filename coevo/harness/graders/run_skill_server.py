"""The host's end of the `run_skill` fixture: a suite sends inputs on a socket, and gets outputs."""

import base64
import json
import posixpath
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Base64Bytes, Field, TypeAdapter, ValidationError

from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, MIB
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import Files
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.skill.candidate import Installed
from coevo_verifiers.tampering import Change

_REQUEST = TypeAdapter[dict[str, bytes | None]](
    Annotated[dict[str, Base64Bytes | None], Field(max_length=MAX_TREE_FILES)]
)
_MAX_RETURNED_BYTES = 256 * MIB


@dataclass
class RunSkillServer:
    harness: Harness
    skill: Installed
    result: Snapshot
    """What the suite's sandbox holds beside the inputs."""
    last_failure: str = ""
    """What the skill printed. That may show its source, so it never goes through the socket."""
    error: Exception | None = None

    def answer(self, request: bytes) -> bytes:
        try:
            outcome = self._run(_REQUEST.validate_json(request))
        except ValidationError:
            limits = f"{MAX_TREE_BYTES // MIB} MiB and {MAX_TREE_FILES} files"
            outcome = {"failure": f"inputs are limited to {limits}"}
        except TransferError as error:
            outcome = {"failure": f"these inputs cannot be used: {error}"}
        except Exception as error:  # noqa: BLE001 (raised again on the step's own thread)
            self.error, outcome = error, {"failure": "the sandbox failed"}
        return json.dumps(outcome).encode()

    def _run(self, given: Files) -> dict[str, Any]:
        harness, workdir = self.harness, self.harness.sandboxes.workdir
        inputs = {posixpath.normpath(posixpath.join(workdir, path)): data for path, data in given.items()}
        # Such a file would run beside the skill, and could read it.
        if held := harness.withheld([Change(path, "modified") for path in inputs]):
            raise TransferError(f"{min(held)} is not an input")
        case = replace(harness.case, inputs=inputs)
        with harness.temporary_rollout(CommandAgent(), self.skill, case) as rollout:
            if rollout.error:
                self.last_failure = rollout.error.output
                return {"failure": f"the skill failed on these inputs ({rollout.error.status})"}
            made, unseen = rollout.snapshot, harness.unseen(rollout.snapshot)
            sizes = {path: size for path, size in made.sizes().items() if path not in unseen}
            if sum(sizes.values()) > _MAX_RETURNED_BYTES:
                raise TransferError(f"the outputs for them are over {_MAX_RETURNED_BYTES // MIB} MiB")
            files = {path: base64.b64encode(data).decode() for path, data in made.read(sizes).items()}
            absent = [change.path for change in self.result.changes() if change.kind == "added"]
            absent += [change.path for change in made.changes() if change.kind == "deleted"]
        return {"failure": None, "workdir": workdir, "files": files, "absent": absent}
