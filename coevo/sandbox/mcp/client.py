"""Runs inside a sandbox: `mcp` lists the tools, and `mcp SERVER TOOL [JSON] [TOOL JSON]...` calls them.

The calls of one command share a session.
"""

import asyncio
import base64
import json
import mimetypes
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

Server = dict[str, Any]


@asynccontextmanager
async def _session(server: Server) -> AsyncIterator[Any]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client

    headers = {name: os.path.expandvars(value) for name, value in server["headers"].items()}
    async with AsyncExitStack() as stack:
        transport: Any
        if server["transport"] == "stdio":
            transport = StdioServerParameters(
                command=server["command"], args=server["args"], env=dict(os.environ)
            )
        elif server["transport"] == "sse":
            transport = sse_client(server["url"], headers)
        else:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=None))
            transport = streamable_http_client(server["url"], http_client=http)
        yield await stack.enter_async_context(Client(transport))


async def _list(server: Server) -> bool:
    print(f"The server {server['name']}" + (f", at {server['url']}:" if server["url"] else ":"))
    async with _session(server) as client:
        cursor = None
        while True:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                print(f"- {tool.name}: {' '.join((tool.description or '').split())}")
                print(f"  takes {json.dumps(tool.input_schema)}")
            if not (cursor := page.next_cursor):
                return True


async def _call(server: Server, calls: Sequence[tuple[str, Any]]) -> bool:
    """It stops at the first that fails."""
    async with _session(server) as client:
        for tool, arguments in calls:
            result = await client.call_tool(tool, arguments)
            print(
                *map(_shown, result.content) if result.content else [json.dumps(result.structured_content)],
                sep="\n",
            )
            if result.is_error:
                return False
    return True


def _shown(part: Any) -> str:
    if part.type == "text":
        return str(part.text)
    if part.type not in ("image", "audio"):
        return str(part.model_dump_json(exclude_none=True))
    with tempfile.NamedTemporaryFile(suffix=mimetypes.guess_extension(part.mime_type), delete=False) as file:
        file.write(base64.b64decode(part.data))
    return f"[{part.type} saved as {file.name}]"


def _cause(error: BaseException) -> str:
    """The library raises groups of errors."""
    return "; ".join(map(_cause, getattr(error, "exceptions", ()))) or str(error) or type(error).__name__


def main(packages: str, name: str = "", *words: str) -> int:
    sys.path.insert(0, packages)
    servers = {
        each["name"]: each for each in json.loads(Path(__file__).with_name("servers.json").read_bytes())
    }
    if name and name not in servers:
        sys.exit(f"There is no server {name!r}. Use one of: {', '.join(servers)}.")
    try:
        calls = [(tool, json.loads(given or "{}")) for tool, given in zip_longest(words[::2], words[1::2])]
    except ValueError as error:
        sys.exit(f"A tool's arguments are one JSON object, in quotes: {error}.")
    status = 0
    for server in [servers[name]] if name else servers.values():
        try:
            status |= not asyncio.run(_call(server, calls) if calls else _list(server))
        except Exception as error:  # noqa: BLE001 (whatever the server or the connection did)
            print(f"The server {server['name']} failed: {_cause(error)}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
