"""Claude Code: a session's file, or what `--output-format stream-json` prints."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from coevo.logs.readers.base import Record, SlashCommandReader, text_of, without_reminders

_BOOKKEEPING = (
    *("system", "result", "summary", "progress", "attachment", "stream_event", "rate_limit_event"),
    *("file-history-snapshot", "queue-operation", "permission-mode", "mode", "last-prompt", "pr-link"),
    *("custom-title", "ai-title", "agent-name", "worktree-state", "tool_progress"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
    *("atis-latch", "call-started", "cost-state", "tools-used"),
)
_INJECTED = AliasChoices("isMeta", "isCompactSummary", "isSynthetic")
_FIRST_SESSION = AliasChoices("requestSessionId", AliasPath("forkedFrom", "sessionId"))
_REMEMBERED_TURNS = 50_000


class _Block(BaseModel):
    type: str = "text"
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _Turn(BaseModel):
    content: str | list[_Block] = Field(validation_alias=AliasPath("message", "content"))
    model: str | None = Field(None, validation_alias=AliasPath("message", "model"))
    injected: bool | None = Field(False, validation_alias=_INJECTED)
    sidechain: bool | None = Field(False, alias="isSidechain")
    subagent: str | None = Field(None, alias="agentId")
    parent_tool_use_id: str | None = None
    uuid: str | None = None
    """A copy of the turn keeps it."""
    is_summary: bool | None = Field(False, alias="isCompactSummary")
    first_session: str | None = Field(None, validation_alias=_FIRST_SESSION)


class ClaudeCode(SlashCommandReader):
    agent = "claude-code"

    def __init__(self) -> None:
        super().__init__()
        self._subagent: str | None = None
        """Whose log this is: empty for the main agent's, and None until a turn tells."""
        self._seen: set[str] = set()

    @staticmethod
    def recognises(record: Record) -> bool:
        is_turn = record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)
        return is_turn and ("sessionId" in record or "session_id" in record)

    def _add(self, record: Record) -> None:
        kind = record.get("type")
        if kind not in ("user", "assistant"):
            self.session.unknown += kind not in _BOOKKEEPING
            return
        turn = _Turn.model_validate(record)
        self._identify(turn, record.get("sessionId") or record.get("session_id"))
        if turn.uuid in self._seen:
            return
        if turn.uuid and len(self._seen) < _REMEMBERED_TURNS:
            self._seen.add(turn.uuid)
        self.session.note_time(record.get("timestamp"))
        delegated = turn.parent_tool_use_id or (turn.sidechain and not self._subagent)
        blocks = [_Block(text=turn.content)] if isinstance(turn.content, str) else turn.content
        said = "\n".join(block.text for block in blocks if block.type == "text")
        if turn.model == "<synthetic>":  # a server's error, in the agent's name
            return
        if kind == "assistant":
            self._note_answer()
            self.session.reply(said)
        elif not (turn.injected or delegated):
            self._user_message(said)
        for block in blocks:
            if block.type == "tool_use":
                self.session.action(block.name, block.input, block.id)
            elif block.type == "tool_result":
                text = without_reminders(text_of(block.content))
                self.session.feedback(block.tool_use_id, text, bool(block.is_error))

    def _identify(self, turn: _Turn, name: object) -> None:
        if self._subagent is None:
            self._subagent = (turn.subagent or "subagent") if turn.sidechain else ""
            self.session.is_subagent = bool(self._subagent)
        # The last one counts: a session that goes on from another opens with that one's records.
        if name:
            self.session.identity = (str(name), self._subagent)
        for each in filter(None, (name, turn.first_session)):
            self.session.shares_history(str(each), self._subagent)
        # A fork's copy starts at the first turn, or at the latest summary.
        if turn.uuid and (turn.is_summary or not self._seen):
            self.session.shares_history(turn.uuid)
