"""What a user typed into Claude Code, whose markup for slash commands also reaches ATIF."""

import re

from coevo.logs.boilerplate import without_boilerplate
from coevo.logs.session import Session

_BUILT_IN = ("init", "review", "security-review", "pr-comments", "compact", "clear", "exit", "model", "help")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)


class Typed:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._command: str | None = None
        """The key of a slash command that the agent has not answered."""
        self._answered = False

    def answered(self) -> None:
        self._command, self._answered = None, True

    def hear(self, text: str) -> None:
        text = text.strip()
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            name, arguments = command[1], "".join(_ARGUMENTS.findall(text))
            self._command = f"command {self._session.records}"
            self._session.prompt(f"/{name} {arguments}", self._command, () if name in _BUILT_IN else [name])
        elif self._command and text.startswith("<local-command-std"):  # the program's own, and no skill
            self._session.rewind(self._command)
        elif self._answered or not text.startswith("[Request interrupted"):
            self._session.prompt(without_boilerplate(text))
