"""What a task says of its MCP servers, and the command that calls their tools in a sandbox."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from coevo.errors import InputError
from coevo.files import File
from coevo.sandbox.base import MOUNTS
from coevo.sandbox.packages import Python
from coevo.store import Record, write_tree

COMMAND = f"{MOUNTS}/mcp/mcp"

_LIBRARY = "mcp>=2.4,<3"
_OLDEST_PYTHON = (3, 10)
_START = '#!/bin/bash\nexec {python} -IS "${{0%/*}}/client.py" "${{0%/*}}-packages" "$@"\n'
_Transport = Literal["stdio", "streamable-http", "sse"]


class McpServer(Record):
    name: str = Field(pattern=r"^[\w-]+$")
    transport: Annotated[_Transport, BeforeValidator(lambda t: "streamable-http" if t == "http" else t)] = (
        "sse"
    )
    url: str | None = Field(default=None, pattern=r"^https?://")
    command: str | None = None
    args: tuple[str, ...] = ()
    headers: dict[str, str] = Field(default={})
    """A `${NAME}` in a value is a variable of the sandbox."""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not getattr(self, needed := "command" if self.transport == "stdio" else "url"):
            raise ValueError(f"the MCP server {self.name} uses {self.transport}, and so needs a `{needed}`")
        return self


def client_mounts(
    servers: Sequence[McpServer], python: Python, interpreter: str, scratch: Path
) -> dict[str, Path]:
    """For `COMMAND`. Its library is kept apart from the task's packages."""
    if tuple(map(int, python.version.split("."))) < _OLDEST_PYTHON:
        raise InputError(
            f"MCP's library needs Python 3.10 or later, and the task's image has {python.version}."
        )
    scratch.mkdir(parents=True, exist_ok=True)
    folder, place = Path(tempfile.mkdtemp(dir=scratch), "mcp"), COMMAND.rpartition("/")[0]
    start = File(_START.format(python=interpreter).encode(), executable=True)
    write_tree(
        folder, {"mcp": start, "servers.json": File(TypeAdapter(list[McpServer]).dump_json(list(servers)))}
    )
    shutil.copy(Path(__file__).with_name("client.py"), folder)
    return {place: folder, f"{place}-packages": python.install([_LIBRARY])}
