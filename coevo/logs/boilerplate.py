"""What agents add to their users' messages, and to what their tools print."""

import re

_TAGS = (
    # Claude Code
    *("system-reminder", r"ide_\w+", r"local-command-\w+", "task-notification", r"bash-std\w+"),
    # Codex
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification", "skill"),
    # Gemini CLI
    *("session_context", "hook_context"),
)
_TAGGED = re.compile(rf"(?:^|(?<=>))[ \t]*<({'|'.join(_TAGS)})>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
_WHOLE_MESSAGES = (
    "Caveat: The messages below were generated",
    "# AGENTS.md instructions",
    "Base directory for this skill:",
    "<permissions instructions>",
)
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)


def without_boilerplate(message: str) -> str:
    if message.lstrip().startswith(_WHOLE_MESSAGES):
        return ""
    return _TAGGED.sub("", without_reminders(message)).rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()


def without_reminders(text: str) -> str:
    return _REMINDER.sub("", text)
