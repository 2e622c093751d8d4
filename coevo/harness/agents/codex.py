"""Codex."""

import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

from coevo.harness.agents.bridge import ADDRESS
from coevo.harness.agents.real import MODEL, NEVER_MS, RealAgent
from coevo.logs.episodes import Step
from coevo.logs.readers.base import Record
from coevo.logs.readers.codex import CodexExec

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

    def arguments(self) -> Sequence[str]:
        config = (f"--config={name}={json.dumps(value)}" for name, value in _CONFIG.items())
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
