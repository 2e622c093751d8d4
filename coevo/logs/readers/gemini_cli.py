"""Gemini CLI: a session as one record a line, or as the one document that earlier versions keep."""

import json
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from coevo.logs.readers.base import Reader, Record, text_of, without_boilerplate


class _Call(BaseModel):
    name: str
    args: dict[str, Any] = {}
    result: Any = None
    status: str = ""


class _Message(BaseModel):
    id: str = Field(min_length=1)
    type: str
    timestamp: str = ""
    content: Any = None
    typed: Any = Field(None, alias="displayContent")
    calls: list[_Call] | None = Field(None, alias="toolCalls")


class GeminiCli(Reader):
    agent = "gemini-cli"
    _latest: _Message | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        is_header = "projectHash" in record or "startTime" in record
        return is_header and "sessionId" in record and "type" not in record

    def _add(self, record: Record) -> None:
        match record:
            case {"$rewindTo": str(name)} if name:
                self.session.rewind(name)
            case {"id": _}:
                self._message(_Message.model_validate(record))
            case {"$set": dict(changes)}:
                self._history(changes.get("messages"))
            case {"sessionId": str(name)}:
                self.session.identity = self.session.identity or (name,)
                self.session.note_time(record.get("startTime"))
                self._history(record.get("messages"))
            case _:
                self.session.unknown += 1

    def _history(self, messages: Any) -> None:
        """A history that is set anew may have been compressed, so only what is new in it is taken."""
        known = self._latest.timestamp if self._latest else None
        for record in messages if isinstance(messages, list) else ():
            try:
                message = _Message.model_validate(record)
            except ValidationError:
                self.session.unreadable += 1
                continue
            if known is None or message.timestamp > known:
                self._message(message)
                self.session.records += 1

    def _message(self, message: _Message) -> None:
        key, self._latest = message.id, message
        with self.session.replacing(key):
            if message.type == "user":
                self.session.prompt(without_boilerplate(text_of(message.typed or message.content)), key)
            elif message.type == "gemini":
                self.session.reply(text_of(message.content), key)
                for call in message.calls or ():
                    self.session.records += 1
                    self.session.action(call.name, call.args, key)
                    self.session.feedback(key, _result(call.result), call.status in ("error", "cancelled"))
            else:
                self.session.unknown += message.type not in ("info", "error", "warning")


def _result(result: Any) -> str:
    match result:
        case list():
            return "\n".join(map(_result, result))
        case {"functionResponse": {"response": {"output": text} | {"error": text}}}:
            return text_of(text)
        case {"functionResponse": {"response": response}}:
            return json.dumps(response, ensure_ascii=False)
    return text_of(result)
