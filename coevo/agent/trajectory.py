"""Conversations as ATIF, Harbor's format for trajectories. Fields that coevo has no use for are left out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import BaseModel

from coevo.agent.actions import Actions
from coevo.agent.blocks import RefusedError
from coevo.agent.tools import NAMES, actions_of
from coevo.models.journal import Exchange


class Part(BaseModel):
    text: str | None = None


class ToolCall(BaseModel):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]


class ToolResult(BaseModel):
    source_call_id: str | None = None
    content: str | list[Part] | None = None


class Observation(BaseModel):
    results: list[ToolResult]


class Metrics(BaseModel):
    cost_usd: float | None = None
    extra: dict[str, Any] | None = None


class Step(BaseModel):
    step_id: int
    source: Literal["system", "user", "agent"]
    message: str | list[Part]
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    extra: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        """What was said, done and seen. A call that the message spells out is not repeated."""
        said = _text(self.message)
        calls = (
            f"[{call.function_name}] {name}: {value}"
            for call in self.tool_calls or ()
            for name, value in call.arguments.items()
            if str(value).strip() not in said
        )
        seen = (_text(result.content) for result in (self.observation.results if self.observation else ()))
        return "\n\n".join(filter(None, [said, *calls, *seen]))


class AgentInfo(BaseModel):
    name: str
    version: str
    model_name: str | None = None


class Trajectory(BaseModel):
    schema_version: str = "ATIF-v1.8"
    session_id: str | None = None
    agent: AgentInfo
    steps: list[Step]

    @classmethod
    def of(cls, conversation: Sequence[Exchange], session: str, last_seen: str = "") -> Self:
        """`last_seen` is what came of the last reply, which no later prompt holds."""
        role, model = conversation[0].place.role, conversation[0].reply.model
        agent = AgentInfo(name=f"coevo-{role}", version=version("coevo"), model_name=model)
        steps = [Step(step_id=n, **step) for n, step in enumerate(_steps(conversation, last_seen), start=1)]
        return cls(session_id=session, agent=agent, steps=steps)

    def as_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_none=True) + "\n"

    def as_text(self) -> str:
        told = (step for step in self.steps if step.source != "system")
        return "\n".join(f"# Step {step.step_id}: {step.source}\n\n{step.text}\n" for step in told)


def _steps(conversation: Sequence[Exchange], last_seen: str) -> Iterator[dict[str, Any]]:
    yield {"source": "system", "message": conversation[0].system or ""}
    yield {"source": "user", "message": conversation[0].prompt}
    turns = [exchange for exchange in conversation if not exchange.summary]
    following = iter(turns[1:])
    for exchange in conversation:
        if summary := exchange.summary:
            spent = {"cost_usd": exchange.reply.cost, "total_tokens": exchange.reply.tokens}
            yield {"source": "system", "message": f"[{summary.title}]\n{summary.text}", "extra": spent}
            continue
        if exchange.system and exchange is not conversation[0]:
            yield {"source": "system", "message": exchange.system}
        reply, after = exchange.reply, next(following, None)
        calls, hands_in = _calls(exchange)
        results = [
            ToolResult(source_call_id=call.tool_call_id, content=result)
            for call, result in zip(calls, after.results if after else (), strict=False)
        ]
        seen = after.full_prompt if after else last_seen
        # After `done`, the next prompt may be a new piece of work.
        if seen and calls and (results or not hands_in or not after):
            results, seen = [*results, ToolResult(content=seen)], ""
        yield {
            "source": "agent",
            "message": reply.text,
            "reasoning_content": reply.reasoning.get("reasoning_content"),
            "tool_calls": calls or None,
            "observation": Observation(results=results) if results else None,
            "metrics": Metrics(cost_usd=reply.cost, extra={"total_tokens": reply.tokens}),
        }
        if seen:
            yield {"source": "user", "message": seen}


def _calls(exchange: Exchange) -> tuple[list[ToolCall], bool]:
    """Those that a reply makes or spells out, and whether it hands in."""
    reply, asked = exchange.reply, Actions((), None)
    with suppress(RefusedError):
        asked = actions_of(reply)
    made = [(call.name, call.parsed or {"arguments": call.arguments}) for call in reply.calls]
    made = made or [(NAMES[type(step)], asdict(step)) for step in asked.steps]
    calls = [
        ToolCall(tool_call_id=f"{exchange.place.turn}.{n}", function_name=name, arguments=arguments)
        for n, (name, arguments) in enumerate(made, start=1)
    ]
    return calls, asked.done is not None


def _text(content: str | list[Part] | None) -> str:
    return content if isinstance(content, str) else "\n".join(part.text or "" for part in content or ())
