"""Settings that coevo cannot honour. A task that has one is refused, since it would only be half run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coevo.errors import InputError

_ROOT = ("root", "0")
_NETWORKS = ("public", "no-network")

# A key, what it asks for, and the values that ask for nothing. An empty value never does.
_UNSUPPORTED: list[tuple[str, str, tuple[object, ...]]] = [
    ("steps", "tasks of several steps", ()),
    ("scenes", "tasks of several scenes", ()),
    ("agents", "tasks for several agents", ()),
    ("user", "simulated users", ()),
    ("profile", "profiles of settings", ()),
    ("profiles", "profiles of settings", ()),
    ("environment.gpus", "GPUs", ("0",)),
    ("environment.tpu", "TPUs", ()),
    ("environment.os", "systems other than Linux", ("linux", "Linux")),
    ("environment.mcp_servers", "MCP servers", ()),
    ("environment.setup_commands", "set-up commands outside the Dockerfile", ()),
    ("environment.blocked_urls", "networks limited to some hosts", ()),
    ("environment.blocked_hosts", "networks limited to some hosts", ()),
    ("environment.allowed_hosts", "networks limited to some hosts", ()),
    ("agent.allowed_hosts", "networks limited to some hosts", ()),
    ("verifier.allowed_hosts", "networks limited to some hosts", ()),
    ("environment.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("agent.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("verifier.network_mode", "network modes other than public and no-network", _NETWORKS),
    ("agent.user", "users other than root", _ROOT),
    ("verifier.user", "users other than root", _ROOT),
    ("verifier.type", "verifiers other than a test script", ("test-script",)),
    ("verifier.reward_range", "rewards outside 0 to 1", ([0, 1],)),
    ("verifier.service", "verifiers in another container", ("main",)),
    ("verifier.environment", "verifiers in another container", ()),
    ("verifier.environment_mode", "verifiers in another container", ("shared",)),
    ("verifier.sandbox", "verifiers in another container", ()),
    ("verifier.sandbox_mode", "verifiers in another container", ("shared",)),
    ("verifier.collect", "commands that collect state before the tests", ()),
]


def refuse_unsupported(table: Mapping[str, Any], file: Path) -> None:
    for key, what, harmless in _UNSUPPORTED:
        value: Any = table
        for part in key.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        if value and value not in harmless:
            raise InputError(f"{file}: {what} ({key}) are not supported.")
