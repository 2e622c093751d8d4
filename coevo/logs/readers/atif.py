"""ATIF, Harbor's format, in which coevo also keeps its own conversations."""

import json
import re
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from coevo.agent.trajectory import ToolCall
from coevo.logs.readers.base import Record, SlashCommandReader, text_of, without_reminders

WORKERS = ("generator", "fresh_agent")
"""The roles of coevo that do the job. The others' conversations hold the suite."""

_OWN = "coevo-"
_NATIVE = {"claude-code": ("",), "codex": (), "gemini-cli": ()}
"""Agents whose own log Harbor renders, with what follows the session's id in that log's identity."""
_TASK = re.compile(r"\A# The task\n\n(.*?)\n\n# The working folder, ", re.DOTALL)
_GIVEN_SKILL = re.compile(r"^# The skill, installed at \S*/([^/\s]+)$", re.MULTILINE)
_FAILED = "[error] tool reported failure"
"""How Harbor ends the result of such a call."""
_METADATA = re.compile(r"\n\[metadata\] \{.*")
_SENT_BACK = "[The work was sent back.]"


class _Result(BaseModel):
    source_call_id: str | None = None
    content: Any = None


class _Observation(BaseModel):
    results: list[_Result]


class _Step(BaseModel):
    source: str
    timestamp: str | None = None
    message: Any = None
    tool_calls: list[ToolCall] | None = None
    observation: _Observation | None = None


class _Trajectory(BaseModel):
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: str = Field(validation_alias=AliasPath("agent", "name"))
    steps: list[Any]


class Atif(SlashCommandReader):
    agent = "atif"
    kept_by_coevo = False
    """Then its session's name is coevo's own, which other sessions have too."""
    _asked = False
    _waiting: str | None = None
    """The key of the latest action, if nothing has come of it yet."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return str(record.get("schema_version")).startswith("ATIF")

    def _add(self, record: Record) -> None:
        trajectory = _Trajectory.model_validate(record)
        agent = self.session.agent = trajectory.agent
        if agent.startswith(_OWN) and agent.removeprefix(_OWN) not in WORKERS:
            return
        # Trajectories may share a session's name. One that has no name is known by all that it holds.
        named = trajectory.trajectory_id or trajectory.session_id
        is_own = self.kept_by_coevo or agent.startswith(_OWN)
        opening = trajectory.steps[:1] if named and not is_own else trajectory.steps
        self.session.identity = (named or "", json.dumps(opening, sort_keys=True))
        if agent in _NATIVE and not is_own and trajectory.session_id and trajectory.session_id != "unknown":
            self.session.shares_history(trajectory.session_id, *_NATIVE[agent])
        for step in trajectory.steps:
            try:
                self._step(_Step.model_validate(step))
                self.session.records += 1
            except ValidationError:
                self.session.unreadable += 1

    def _step(self, step: _Step) -> None:
        self.session.note_time(step.timestamp)
        said = text_of(step.message)
        if step.source == "agent":
            self._note_answer()
            self._answer(said, step.tool_calls or [], step.observation.results if step.observation else [])
        elif step.source == "user" and self.session.agent.startswith(_OWN):
            self._coevo_prompt(said)
        elif step.source == "user":
            self._user_message(said)
        else:
            self.session.unknown += step.source != "system"

    def _answer(self, said: str, calls: list[ToolCall], results: list[_Result]) -> None:
        if self.session.agent.startswith(_OWN):  # its replies spell out their calls
            for value in (str(value).strip() for call in calls for value in call.arguments.values()):
                said = said.replace(f"\n{value}\n```", "\n[see the call]\n```")
        # Harbor writes these words for an agent that said none.
        if said not in (f"Executed {call.function_name} {call.tool_call_id}" for call in calls):
            self.session.reply(said)
        if results and not calls:
            calls = [ToolCall(tool_call_id="", function_name="", arguments={})]
        for call in calls:
            key = call.tool_call_id
            own = (key, None) if call is calls[-1] else (key,)
            self.session.action(call.function_name, call.arguments, key)
            seen = text_of([each.content for each in results if each.source_call_id in own])
            printed = _as_printed(seen) if self.session.agent == "claude-code" else seen
            self.session.feedback(key, printed, seen.endswith(_FAILED))
        self._waiting = calls[-1].tool_call_id if calls and not results else None

    def _coevo_prompt(self, said: str) -> None:
        """Beyond the task and what commands printed, a prompt may hold the tester's words."""
        skills = _GIVEN_SKILL.findall(said)[:1]
        if not self._asked:
            self._asked = True
            self.session.prompt("".join(_TASK.findall(said)) or said, skills=skills)
        elif skills and said.startswith("# The skill"):
            self.session.prompt(said, skills=skills)
        elif not said.startswith("["):
            self.session.prompt(_SENT_BACK)
        elif self._waiting:
            self.session.feedback(self._waiting, said)
        else:
            self.session.prompt(said)


def _as_printed(result: str) -> str:
    """Harbor follows what a tool of Claude Code printed with copies of it."""
    result = without_reminders(_METADATA.sub("", result))
    printed, _, rest = result.partition("\n\n[stdout]\n")
    return rest if rest.startswith(printed) else result
