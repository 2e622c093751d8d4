"""Claude Code as a plain model."""

import json
from collections.abc import Iterable

from coevo.models.reply import Abilities
from coevo.models.subscription.process import Event, Process
from coevo.models.subscription.request import Answer, ProgramError, Request, ToolUseError

OLDEST = "2.1.248"
"""Before it, `client_composed` is ignored."""
LOG_IN = "claude auth login"
UNKNOWN_EFFORTS: tuple[str, ...] = ("none", "minimal")

_FLAGS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    *("--tools", "", "--permission-mode=dontAsk", "--strict-mcp-config", "--disable-slash-commands"),
    "--safe-mode",  # no CLAUDE.md, hooks, plugins or skills. `--bare` would turn the login off too
    "--no-session-persistence",
)
_ENV = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_COMPACT": "1",
}
_STATUS_OF = {
    "authentication_failed": 401,
    "billing_error": 402,
    "usage_limit_reached": 402,
    "model_not_found": 404,
    "prompt_too_long": 413,
}
_PLAIN_BLOCKS = {"text", "thinking", "redacted_thinking"}


def abilities(process: Process, model: str) -> Abilities:
    """Those that every model of Claude Code has."""
    return Abilities(window=200_000, vision=True)


def ask(process: Process, model: str, request: Request, effort: str | None) -> Answer:
    command = [str(process.program.path), *_FLAGS, f"--model={model}", *[f"--effort={effort}"] * bool(effort)]
    command += ["--system-prompt-file", process.file("system", request.system)]
    sources = ({"type": "base64", "media_type": kind, "data": data} for kind, data in request.images)
    content = [*({"type": "image", "source": s} for s in sources), {"type": "text", "text": request.prompt}]
    # `client_composed` keeps a leading slash from being a command, and `@path` from reading a file.
    line = {"type": "user", "client_composed": True, "message": {"role": "user", "content": content}}
    with process.events(command, json.dumps(line) + "\n", _ENV) as events:
        return read(events)


def read(events: Iterable[Event]) -> Answer:
    text, failure, result = "", {}, None
    for event in events:
        if event["type"] == "system" and event["subtype"] == "init" and event["tools"]:
            raise ToolUseError(", ".join(event["tools"]))
        if event["type"] == "assistant" and event.get("error"):
            failure = event
        elif event["type"] == "assistant":  # after a cut-off it goes on by itself, in further messages
            text += "".join(map(_text, event["message"]["content"]))
        elif event["type"] == "result":
            result = event
    if not result:
        raise LookupError("no result event")
    cut_off = failure.get("error") == "max_output_tokens"
    if result["is_error"] and not cut_off:
        named = _STATUS_OF.get(result.get("api_error", "")) or _STATUS_OF.get(failure.get("error", ""))
        said = result.get("result") or "; ".join(result["errors"])
        raise ProgramError(named or result.get("api_error_status") or 500, said)
    usage = result["usage"]
    fresh = usage["input_tokens"] + usage.get("cache_creation_input_tokens", 0)
    cached = usage.get("cache_read_input_tokens", 0)
    return Answer(text, fresh + cached + usage["output_tokens"], cached, cut_off)


def _text(block: Event) -> str:
    if block["type"] not in _PLAIN_BLOCKS:
        raise ToolUseError(block.get("name", block["type"]))
    return str(block.get("text", ""))
