"""What a user typed, apart from the boilerplate and the markup that agents add to it."""

import re

from coevo.logs.readers.base import Reader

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
_BUILT_IN = ("init", "review", "security-review", "pr-comments", "compact", "clear", "exit", "model", "help")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)


def without_boilerplate(message: str) -> str:
    if message.lstrip().startswith(_WHOLE_MESSAGES):
        return ""
    return _TAGGED.sub("", without_reminders(message)).rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()


def without_reminders(text: str) -> str:
    return _REMINDER.sub("", text)


class SlashCommandReader(Reader):
    """Understands Claude Code's markup for slash commands, which also reaches ATIF."""

    _command: str | None = None
    """The key of a slash command that the agent has not answered."""
    _answered = False

    def _note_answer(self) -> None:
        self._command, self._answered = None, True

    def _user_message(self, text: str) -> None:
        text = text.strip()
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            name, arguments = command[1], "".join(_ARGUMENTS.findall(text))
            self._command = f"command {self.session.records}"
            self.session.prompt(f"/{name} {arguments}", self._command, () if name in _BUILT_IN else [name])
        elif self._command and text.startswith("<local-command-std"):  # the program's own, and no skill
            self.session.rewind(self._command)
        elif self._answered or not text.startswith("[Request interrupted"):
            self.session.prompt(without_boilerplate(text))
