"""Codex as a plain model. It has no one switch for its tools, so each source of them is closed."""

import base64
import glob
import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coevo.errors import UnavailableError, file_errors
from coevo.models.reply import Abilities
from coevo.models.subscription.process import Event, Process
from coevo.models.subscription.request import Answer, ProgramError, Request, ToolUseError

OLDEST = "0.173.0"
"""The oldest whose requests are known to offer no tool with these settings."""
LOG_IN = "codex login"
UNKNOWN_EFFORTS: tuple[str, ...] = ()

_FLAGS = (
    *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"),
    *("--ignore-user-config", "--ignore-rules"),
    "--strict-config",  # a setting that a later version renames must fail, and not leave something on
)
_FEATURES = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "image_generation", "sleep_tool"),
    *("browser_use", "computer_use", "apps", "plugins", "tool_suggest", "hooks", "goals", "memories"),
    *("incremental_tools", "daemon_auto_start", "unbounded_connection_retries"),
)
_OFF = (
    *(f"features.{name}" for name in _FEATURES),
    *("agents.enabled", "tools.experimental_request_user_input.enabled", "tools.update_plan.enabled"),
    *("skills.include_instructions", "skills.bundled.enabled", "cloud.skills.enabled"),
    *("include_environment_context", "include_permissions_instructions", "analytics.enabled"),
)
_CONFIG = {
    **dict.fromkeys(_OFF, False),
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
}
# A model's entry in the catalog brings tools of its own, whatever the features say.
_NO_TOOLS: Event = {
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "node_repl_disabled": True,
    "tool_mode": None,
    "multi_agent_version": None,
    "model_messages": None,
}
_ENV = {"CODEX_EXEC_SERVER_URL": "none"}  # leaves a tool no machine to act on
_KEPT_SETTINGS = ("cli_auth_credentials_store", "chatgpt_base_url", "openai_base_url")
"""All that is taken from the user's config.toml: how Codex finds its login, and its server."""
_PLAIN_ITEMS = {"agent_message", "reasoning", "error"}
# Its events give a failure in words alone.
_STATUS_OF = {
    r"usage limit|out of credits|spend cap|quota exceeded": 402,
    r"context window": 413,
    r"model is not supported|model_not_found": 404,
    r"(log|sign) in again": 401,
    r"invalid_request_error|\"detail\"": 400,
}

_catalogs: dict[tuple[Path, Path], dict[str, Event]] = {}


def abilities(process: Process, model: str) -> Abilities:
    entry = _entry(process, model)
    return Abilities(window=entry.get("context_window"), vision="image" in entry["input_modalities"])


def ask(process: Process, model: str, request: Request, effort: str | None) -> Answer:
    entry = {**_entry(process, model), **_NO_TOOLS, "base_instructions": request.system}
    config = {
        **_kept_settings(),
        **_CONFIG,
        "model_catalog_json": process.file("catalog.json", json.dumps({"models": [entry]})),
        **({"model_reasoning_effort": effort} if effort else {}),
    }
    command = [*_without_instructions(process), str(process.program.path), *_FLAGS, f"--model={model}"]
    command += [f"--config={key}={_toml(value)}" for key, value in config.items()]
    skills = ",".join(f"{{path={_toml(path)},enabled=false}}" for path in _skills())
    command.append(f"--config=skills.config=[{skills}]")
    for number, (kind, data) in enumerate(request.images, 1):
        name = f"{number}.{kind.removeprefix('image/')}"
        command.append(f"--image={process.file(name, base64.b64decode(data))}")
    with process.events([*command, "--", "-"], request.prompt, _ENV) as events:
        answer = read(events)
    # A call of a tool that was not offered has no event.
    if call := re.search(r"unsupported (?:custom tool )?call: (\S+)", process.printed("stderr")):
        raise ToolUseError(call[1])
    return answer


def read(events: Iterable[Event]) -> Answer:
    texts, usage = [], None
    for event in events:
        if (item := event.get("item")) and item["type"] not in _PLAIN_ITEMS:
            raise ToolUseError(item["type"])
        if event["type"] == "item.completed" and event["item"]["type"] == "agent_message":
            texts.append(event["item"]["text"])
        elif event["type"] == "turn.failed":
            raise ProgramError(_status(event["error"]["message"]), event["error"]["message"])
        elif event["type"] == "turn.completed":
            usage = event["usage"]
    if not usage:
        raise LookupError("no turn.completed event")
    tokens = usage["input_tokens"] + usage["output_tokens"]
    return Answer("\n\n".join(texts), tokens, usage.get("cached_input_tokens", 0))


def _status(message: str) -> int:
    named = next(
        (code for words, code in _STATUS_OF.items() if re.search(words, message, re.IGNORECASE)), 500
    )
    stated = re.search(r"status:? (\d{3})\b", message)
    return int(stated[1]) if stated else named


def _entry(process: Process, model: str) -> Event:
    if (key := (process.program.path, _home())) not in _catalogs:
        with process.events([str(process.program.path), "debug", "models"], "", _ENV) as events:
            (catalog,) = events
        _catalogs[key] = {entry["slug"]: entry for entry in catalog["models"]}
    if model not in _catalogs[key]:
        listed = (slug for slug, entry in _catalogs[key].items() if entry["visibility"] == "list")
        raise ProgramError(404, f"Its models are {', '.join(listed)}.")
    return _catalogs[key][model]


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _kept_settings() -> dict[str, Any]:
    path = _home() / "config.toml"
    with file_errors(path):
        own = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    return {key: own[key] for key in _KEPT_SETTINGS if key in own}


def _skills() -> list[str]:
    """`$name` in a prompt would bring in any skill that is not turned off by itself."""
    roots = (_home() / "skills", Path.home() / ".agents/skills", Path("/etc/codex/skills"))
    # Unlike Path.glob, this follows links, as Codex does.
    patterns = (f"{glob.escape(str(root))}/**/SKILL.md" for root in roots)
    found = (path for p in patterns for path in glob.iglob(p, recursive=True))  # noqa: PTH207
    return sorted(set(map(os.path.realpath, found)))


def _without_instructions(process: Process) -> list[str]:
    """No setting turns off the AGENTS.md beside the login, so Codex is shown an empty one in its place."""
    files = [_home() / name for name in ("AGENTS.md", "AGENTS.override.md")]
    if not (files := [path.resolve() for path in files if path.is_file() and path.stat().st_size]):
        return []
    if not (bwrap := shutil.which("bwrap")):
        raise UnavailableError(
            f"Codex would add {files[0]} to every prompt. Install bubblewrap, with which coevo hides it, "
            f"or set CODEX_HOME to a new folder and run `{LOG_IN}`."
        )
    covers = (word for path in files for word in ("--ro-bind", process.file("nothing", ""), str(path)))
    return [bwrap, "--dev-bind", "/", "/", "--die-with-parent", *covers]
