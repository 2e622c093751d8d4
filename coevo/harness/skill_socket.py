"""The host's end of the `run_skill` fixture: a suite sends inputs on a socket, and gets outputs."""

import base64
import json
import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Base64Bytes, Field, TypeAdapter, ValidationError

from coevo.files import MAX_TREE_BYTES, MAX_TREE_FILES, MIB
from coevo.sandbox.base import Completed
from coevo.sandbox.transfer import TransferError

_REQUEST = TypeAdapter[dict[str, bytes | None]](
    Annotated[dict[str, Base64Bytes | None], Field(max_length=MAX_TREE_FILES)]
)

RunOn = Callable[[Mapping[str, bytes | None]], Mapping[str, bytes | None] | Completed]


class SkillSocket:
    def __init__(self, workdir: str, added: Sequence[str], run_on: RunOn) -> None:
        """`added` is what the suite's sandbox holds that is no input."""
        self.last_failure = ""
        """What the skill printed. That may show its source, so it never goes through the socket."""
        self.error: Exception | None = None
        self._workdir = workdir
        self._added = added
        self._run_on = run_on

    def answer(self, request: bytes) -> bytes:
        return json.dumps(self._outcome(request)).encode()

    def _outcome(self, request: bytes) -> dict[str, Any]:
        try:
            inputs = _REQUEST.validate_json(request)
            made = self._run_on(
                {posixpath.normpath(posixpath.join(self._workdir, p)): d for p, d in inputs.items()}
            )
        except ValidationError:
            return {
                "failure": f"inputs are limited to {MAX_TREE_BYTES // MIB} MiB and {MAX_TREE_FILES} files"
            }
        except TransferError as error:
            return {"failure": f"these inputs cannot be used: {error}"}
        except Exception as error:  # noqa: BLE001 (raised again on the step's own thread)
            self.error = error
            return {"failure": "the sandbox failed"}
        if isinstance(made, Completed):
            self.last_failure = made.output
            return {"failure": f"the skill failed on these inputs ({made.status})"}
        files = {path: base64.b64encode(data).decode() for path, data in made.items() if data is not None}
        absent = [*self._added, *(path for path in made if path not in files)]
        return {"failure": None, "workdir": self._workdir, "files": files, "absent": absent}
