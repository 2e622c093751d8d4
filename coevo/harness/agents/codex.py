"""Codex."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from coevo.errors import InputError
from coevo.harness.agents.bridge import ADDRESS
from coevo.harness.agents.real import GRACE_S, MODEL, NEVER_MS, RealAgent
from coevo.logs.episodes import Step
from coevo.logs.readers.base import Record
from coevo.logs.readers.codex import CodexExec
from coevo.sandbox.mcp.servers import McpServer

_PROVIDER = {
    "name": "coevo",
    "base_url": f"{ADDRESS}/v1",
    "wire_api": "responses",
    "request_max_retries": 0,
    "stream_max_retries": 0,
    "stream_idle_timeout_ms": NEVER_MS,
}
_SWITCHED_OFF = ("apps", "goals", "multi_agent", "plugins")
"""They need a network or a second conversation."""
_CONFIG = {
    "model_provider": "coevo",
    **{f"model_providers.coevo.{name}": value for name, value in _PROVIDER.items()},
    **{f"features.{name}": False for name in _SWITCHED_OFF},
    "web_search": "disabled",
    "analytics.enabled": False,
    "check_for_update_on_startup": False,
    "model_context_window": 10**9,  # the client keeps the conversation within the model's
    "allow_login_shell": False,  # which would reset the image's PATH
    "shell_environment_policy.ignore_default_excludes": True,  # or a skill would lack its `secrets`
}


class CodexAgent(RealAgent):
    skills_folder = ".agents/skills"
    reader = CodexExec

    def __post_init__(self) -> None:
        super().__post_init__()
        for server in self.setup.sandboxes.mcp_servers:
            if server.transport == "sse":
                raise InputError(f"Codex cannot use the MCP server {server.name}, whose transport is sse.")

    def arguments(self, variables: Collection[str]) -> Sequence[str]:
        settings = {**_CONFIG, **dict(self._mcp_settings(variables))}
        config = (
            f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()
        )
        # Its own sandbox cannot start inside coevo's.
        access = ("--sandbox", "danger-full-access")
        return [
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            *access,
            "--model",
            MODEL,
            *config,
            "-",
        ]

    def variables(self) -> Mapping[str, str]:
        return {}

    def templates(self) -> Mapping[str, str]:
        servers = self.setup.sandboxes.mcp_servers
        return {_variable(s, header): value for s in servers for header, value in s.headers.items()}

    def _mcp_settings(self, variables: Collection[str]) -> Iterator[tuple[str, object]]:
        for server in self.setup.sandboxes.mcp_servers:
            own: dict[str, object] = {"required": True, "startup_timeout_sec": GRACE_S}
            own["tool_timeout_sec"] = self.setup.sandboxes.limits.seconds
            if server.transport == "stdio":
                own |= {"command": server.command, "args": server.args, "env_vars": list(variables)}
            else:
                own |= {
                    "url": server.url,
                    **{f"env_http_headers.{h}": _variable(server, h) for h in server.headers},
                }
            yield from ((f"mcp_servers.{server.name}.{key}", value) for key, value in own.items())

    def failure(self, event: Record) -> str | None:
        return {"turn.completed": "", "turn.failed": str(event.get("error"))}.get(str(event.get("type")))

    def command(self, action: Step) -> str | None:
        if action.tool != "command_execution":
            return None
        line = action.text.removeprefix("command: ")
        with suppress(ValueError):
            match shlex.split(line):
                case [_, "-c" | "-lc", script]:
                    return script
        return line


def _variable(server: McpServer, header: str) -> str:
    """Codex fills in no template in a header, but can take the whole of it from a variable."""
    return f"MCP_{server.name}_{header}".upper().replace("-", "_")
