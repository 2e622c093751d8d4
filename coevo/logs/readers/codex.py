"""Codex: a session's rollout file, or what `codex exec --json` prints."""

import json
import re
import shlex
from collections import deque
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pydantic import AliasChoices, BaseModel, Field

from coevo.logs.readers.base import Reader, Record, text_of, without_boilerplate

_METADATA = ("inter_agent_communication_metadata", "token_usage_record")
# But for a command that has ended, an `event_msg` repeats a `response_item`, or counts tokens.
_BOOKKEEPING = ("event_msg", "turn_context", "compacted", "world_state", *_METADATA)
_TOOL_SEARCH = ("tool_search_call", "tool_search_output")
_IGNORED_ITEMS = ("additional_tools", "reasoning", "ghost_snapshot", "compaction", "todo_list", *_TOOL_SEARCH)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>")
_SCRIPT = "exec"
"""The tool that runs JavaScript, which calls the other tools."""
_OTHER_THAN_SHELL = re.compile(r"\btools\b(?!\.(?:exec_command|shell_command|shell)\()")
_REMEMBERED_CALLS = 1000


class _Item(BaseModel):
    type: str
    role: str = ""
    content: Any = None
    name: str = ""
    call_id: str | None = None
    arguments: Any = Field(None, validation_alias=AliasChoices("arguments", "input", "action"))
    output: Any = None


class _Meta(BaseModel):
    id: str
    timestamp: str | None = None
    forked_from_id: str | None = None
    history_base: Any = None
    """Given where a fork points to its parent's history, and holds no copy."""


class _Execution(BaseModel):
    id: str
    command: list[str]
    cwd: str | None = None
    status: str = ""
    aggregated_output: str | None = None
    exit_code: int | None = None

    @property
    def arguments(self) -> Record:
        is_wrapped = self.command[1:-1] in (["-lc"], ["-c"])
        folder = {"workdir": unquote(self.cwd.removeprefix("file://"))} if self.cwd else {}
        return {"cmd": self.command[-1] if is_wrapped else shlex.join(self.command), **folder}


class CodexSession(Reader):
    agent = "codex"

    def __init__(self) -> None:
        super().__init__()
        self._calls: deque[str] = deque(maxlen=_REMEMBERED_CALLS)
        self._wrapper: str | None = None
        """The latest call, if it is a script that only runs commands."""
        self._ran = False
        """Whether a command has ended since the latest call."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") == "session_meta" and "payload" in record

    def _add(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "session_meta":
            meta = _Meta.model_validate(record.get("payload"))
            self.session.identity = self.session.identity or (meta.id,)  # a fork repeats its parent's
            self.session.shares_history(meta.id)
            if meta.forked_from_id and not meta.history_base:
                self.session.shares_history(meta.forked_from_id)
            self.session.note_time(meta.timestamp or record.get("timestamp"))
        elif kind == "response_item":
            self._item(_Item.model_validate(record.get("payload")))
        else:
            self.session.unknown += kind not in _BOOKKEEPING
            match record.get("payload"):
                case {"type": "item_completed", "item": {"type": "CommandExecution"} as item}:
                    self._execution(_Execution.model_validate(item))

    def _item(self, item: _Item) -> None:
        if item.type == "message" and item.role == "assistant":
            self.session.reply(text_of(item.content))
        elif item.type == "message" and item.role == "user":
            self._user_message(item.content if isinstance(item.content, list) else [item.content])
        elif item.type in _CALLS:
            self._call(item, item.call_id or "")
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            self._output(item.call_id or "", *_result(item.output))
        else:
            self.session.unknown += item.type not in ("message", *_IGNORED_ITEMS)

    def _call(self, item: _Item, key: str) -> None:
        self.session.action(item.name or item.type, _as_object(item.arguments, "input"), key)
        self._calls.append(key)
        is_wrapper = item.name == _SCRIPT and not _OTHER_THAN_SHELL.search(str(item.arguments))
        self._wrapper, self._ran = key if is_wrapper else None, False

    def _execution(self, run: _Execution) -> None:
        """A command that a script ran has no call of its own."""
        if run.id not in self._calls:
            self.session.action("exec_command", run.arguments, run.id)
            self._ran = True
        failed = bool(run.exit_code) or run.status in ("failed", "declined")
        self.session.feedback(run.id, run.aggregated_output or "", failed)

    def _output(self, key: str, text: str, failed: bool) -> None:
        if key and key == self._wrapper and self._ran and not failed:
            self.session.remove(key)  # its commands say all that it does
        else:
            self.session.feedback(key, text, failed)

    def _user_message(self, parts: list[Any]) -> None:
        texts = [text_of(part).strip() for part in parts]
        self.session.note_skills(skill[1] for skill in map(_SKILL.match, texts) if skill)
        self.session.prompt("\n".join(map(without_boilerplate, texts)))


class _Completed(BaseModel, extra="allow"):
    id: str
    type: str
    text: str = ""
    status: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None


class CodexExec(Reader):
    agent = "codex"

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") == "thread.started" and "thread_id" in record

    def _add(self, record: Record) -> None:
        kind = str(record.get("type"))
        if self.recognises(record):
            self.session.identity = (str(record["thread_id"]),)
        elif kind != "item.completed":
            self.session.unknown += not kind.startswith(("turn.", "item.", "error"))
        elif (item := _Completed.model_validate(record.get("item"))).type == "agent_message":
            self.session.reply(item.text)
        elif item.type not in (*_IGNORED_ITEMS, "error"):
            self.session.action(item.type, item.model_extra or {}, item.id)
            failed = bool(item.exit_code) or item.status == "failed"
            self.session.feedback(item.id, item.aggregated_output, failed)


def _as_object(value: Any, name: str) -> Record:
    """Arguments and results are JSON inside a string, or plain text."""
    with suppress(ValueError):
        if isinstance(value, str) and isinstance(parsed := json.loads(value), dict):
            return parsed
    return value if isinstance(value, dict) else {name: value}


def _result(output: Any) -> tuple[str, bool]:
    match _as_object(output, "output"):
        case {"output": text, "metadata": {"exit_code": status}}:
            return text_of(text), bool(status)
        case {"content": text, "success": success}:
            return text_of(text), success is False
    return text_of(output), text_of(output).startswith("Script failed\n")
