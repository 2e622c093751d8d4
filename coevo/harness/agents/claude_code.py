"""Claude Code."""

import json
import re
from collections.abc import Collection, Mapping, Sequence

from coevo.harness.agents.bridge import ADDRESS
from coevo.harness.agents.real import HOME, MODEL, NEVER_MS, RealAgent
from coevo.logs.episodes import Step
from coevo.logs.readers.base import Record
from coevo.logs.readers.claude_code import ClaudeCode
from coevo.sandbox.mcp.servers import McpServer

_TOOLS = "Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,Write"
"""The rest need a network, a person or a second conversation."""
_SWITCHED_OFF = (
    *("DISABLE_AUTOUPDATER", "DISABLE_COMPACT", "DISABLE_ERROR_REPORTING", "DISABLE_TELEMETRY"),
    *("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"),
    *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK"),
)
_COMMAND = re.compile(r"^command: (.*?)(?=\n(?:description|timeout): |\Z)", re.DOTALL | re.MULTILINE)


class ClaudeCodeAgent(RealAgent):
    skills_folder = ".claude/skills"
    reader = ClaudeCode

    def arguments(self, variables: Collection[str]) -> Sequence[str]:
        servers = {server.name: _described(server) for server in self.setup.sandboxes.mcp_servers}
        return [
            *("--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
            *("--model", MODEL, "--tools", _TOOLS, "--permission-mode", "bypassPermissions"),
            *(
                ("--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": servers}))
                if servers
                else ()
            ),
        ]

    def variables(self) -> Mapping[str, str]:
        return {
            **dict.fromkeys(_SWITCHED_OFF, "1"),
            "ANTHROPIC_BASE_URL": ADDRESS,
            "ANTHROPIC_API_KEY": "not-set",
            "API_TIMEOUT_MS": str(NEVER_MS),
            "API_FORCE_IDLE_TIMEOUT": "0",
            "BASH_DEFAULT_TIMEOUT_MS": (limit := str(round(self.setup.sandboxes.limits.seconds * 1000))),
            "BASH_MAX_TIMEOUT_MS": limit,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_TMPDIR": f"{HOME}/tmp",
            "ENABLE_TOOL_SEARCH": "false",
            "IS_SANDBOX": "1",  # without it, root is asked for each permission
        }

    def failure(self, event: Record) -> str | None:
        if event.get("type") != "result":
            return None
        return str(event.get("result") or event.get("subtype")) if event.get("is_error") else ""

    def command(self, action: Step) -> str | None:
        found = _COMMAND.search(action.text) if action.tool == "Bash" else None
        return found[1] if found else None


def _described(server: McpServer) -> dict[str, object]:
    if server.transport == "stdio":
        return {"type": "stdio", "command": server.command, "args": server.args}
    return {
        "type": "sse" if server.transport == "sse" else "http",
        "url": server.url,
        "headers": server.headers,
    }
