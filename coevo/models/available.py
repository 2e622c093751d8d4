"""What to tell a user who has set no model. Finding out starts no program and calls nothing."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

HOSTED = {
    "ANTHROPIC_API_KEY": "anthropic/claude-opus-4-6",
    "OPENAI_API_KEY": "openai/gpt-5.4",
    "GEMINI_API_KEY": "gemini/gemini-3.1-pro-preview",
}
_PROGRAMS = {"claude": ("Claude Code", "claude-code/sonnet"), "codex": ("Codex", "codex/gpt-5.4")}
_MOST_LOCAL = 3
_FROM_NOTHING = """\
Nothing on this machine can serve as one yet. Any of these would:
  A hosted model:  export ANTHROPIC_API_KEY=... COEVO_MODEL=anthropic/claude-opus-4-6
                   (or OPENAI_API_KEY with openai/NAME, or GEMINI_API_KEY with gemini/NAME)
  A subscription:  log in to Claude Code, and export COEVO_MODEL=claude-code/sonnet
  Ollama:          ollama pull qwen3-coder, and export COEVO_MODEL=ollama_chat/qwen3-coder"""
_OTHER_WAYS = '--model, or `model = "..."` in coevo.toml, does the same. `coevo demo` needs no model.'


def how_to_set_a_model() -> str:
    lines = [f"  export COEVO_MODEL={model:<32} # {why}" for model, why in _available()]
    found = "\n".join(["Type one of these, which this machine can use:", *lines]) if lines else _FROM_NOTHING
    return f"{found}\n{_OTHER_WAYS}"


def _available() -> Iterator[tuple[str, str]]:
    yield from ((model, f"{key} is set") for key, model in HOSTED.items() if os.environ.get(key))
    for command, (title, model) in _PROGRAMS.items():
        if shutil.which(command):
            yield model, f"if {title} is logged in"
    store = Path(os.environ.get("OLLAMA_MODELS") or Path.home() / ".ollama/models")
    for tag in sorted(store.glob("manifests/*/library/*/*"))[:_MOST_LOCAL]:
        yield f"ollama_chat/{tag.parent.name}:{tag.name}", "Ollama has it"
