"""The host's end of the `run_skill` fixture: a socket on which a suite sends inputs and gets outputs."""

import base64
import json
import posixpath
import socketserver
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Base64Bytes, Field, TypeAdapter, ValidationError

from coevo.sandbox.base import MAX_TREE_BYTES, MAX_TREE_FILES, MIB, Completed, TransferError

SOCKET = "socket"

_REQUEST = TypeAdapter[dict[str, bytes | None]](
    Annotated[dict[str, Base64Bytes | None], Field(max_length=MAX_TREE_FILES)]
)

RunOn = Callable[[Mapping[str, bytes | None]], Mapping[str, bytes] | Completed]


class SkillSocket(socketserver.UnixStreamServer):
    def __init__(self, folder: Path, workdir: str, run_on: RunOn) -> None:
        super().__init__(str(folder / SOCKET), _Handler)
        self.folder = folder
        self.last_failure = ""
        """What the skill printed. That may show its source, so it never goes through the socket."""
        self.error: Exception | None = None
        self._workdir = workdir
        self._run_on = run_on

    def answer(self, request: bytes) -> dict[str, Any]:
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
        files = {path: base64.b64encode(data).decode() for path, data in made.items()}
        return {"failure": None, "workdir": self._workdir, "files": files}


class _Handler(socketserver.StreamRequestHandler):
    server: SkillSocket

    def handle(self) -> None:
        answer = self.server.answer(self.rfile.readline(MAX_TREE_BYTES * 4 // 3))
        with suppress(ConnectionError):  # the suite may have reached its time limit
            self.wfile.write(json.dumps(answer).encode())


@contextmanager
def skill_socket(workdir: str, run_on: RunOn) -> Iterator[SkillSocket]:
    # Not in the run folder: a socket's path may have about 100 characters.
    with (
        tempfile.TemporaryDirectory(prefix="coevo-") as folder,
        SkillSocket(Path(folder), workdir, run_on) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
        if server.error:  # a failure of the machine is no verdict on the skill
            raise server.error
