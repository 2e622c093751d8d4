"""The agent loop: ask, act, and show what happened, until the role hands in work that is accepted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from coevo.agent.actions import Look, Search, Step
from coevo.agent.blocks import RefusedError, without_reasoning
from coevo.agent.tools import actions_of, is_final_answer, offered, results_of, with_forms_as_calls
from coevo.agent.workspace import Observation, Workspace
from coevo.models.client import Client
from coevo.models.reply import Cursor, Reply
from coevo.pip_requirements import RequirementError
from coevo.sandbox.snapshot import TransferError
from coevo.store import FORMAT

T = TypeVar("T")

MAX_REFUSALS = 4
"""Replies in a row that may be refused before the role is taken to have given up."""
MAX_STEPS = 40
"""Blocks or calls in one reply."""
MAX_LOOKS = 4
"""Pictures in one reply."""


@dataclass
class AgentLoop:
    """One role at work. `cursor` moves on with each reply, and is where a later step picks up."""

    client: Client
    cursor: Cursor
    system: Callable[..., str]
    """Takes `native`: whether the model acts by calling tools, and not in fenced blocks."""
    briefing: str
    """Opens every conversation, ahead of the first prompt."""
    max_turns: int = MAX_REFUSALS
    search: Callable[[str], Observation] | None = None
    log: list[tuple[Step, Observation]] = field(default_factory=list)
    last_seen: str = ""
    """What came of the latest reply."""
    format: int = FORMAT
    """That of the latest reply."""
    answers_a_user: bool = False
    """Models that call tools end such work with plain text, which then counts as `done`."""
    _has_called: bool = False

    def work(self, workspace: Workspace | None, prompt: str, accept: Callable[[str], T]) -> T | None:
        """What `accept` makes of the role's `done`, or None if the role gave up.

        `accept` raises `RefusedError` to send the work back.
        """
        refusals, work_turn, logged = 0, self.cursor.turn, len(self.log)
        results: list[str] = []
        for turns_left in reversed(range(self.max_turns)):
            reply, logged = self._ask(workspace, prompt, results, logged, work_turn), len(self.log)
            if reply.ending == "context_full":
                break
            shown: list[str] = []
            try:
                if (done := self._act(workspace, reply, shown)) is not None:
                    return accept(done)
                refusals = 0
            except (RefusedError, RequirementError, TransferError) as refusal:
                shown.append(f"[not accepted] {refusal}")
                refusals += 1
                if refusals == MAX_REFUSALS:
                    break
            finally:
                self.last_seen = "\n\n".join(shown)
            if turns_left <= 2:
                shown.append(f"[replies left: {turns_left}; finish with `done`]")
            steps = len(self.log) - logged
            results = results_of(reply.calls, shown[:steps], shown[steps:]) if reply.calls else []
            prompt = "" if results else "\n\n".join(shown)
        self.cursor = self.cursor.next_conversation()  # this one has led nowhere
        return None

    def _ask(
        self, workspace: Workspace | None, prompt: str, results: Sequence[str], logged: int, work_turn: int
    ) -> Reply:
        """With the pictures in the log from `logged` on."""
        native = self.client.calls_tools(self.cursor)
        system, tools = self.system(native=native), []
        if native:
            system, tools = with_forms_as_calls(system), offered(bool(workspace), bool(self.search))
            prompt = with_forms_as_calls(prompt) if self.cursor.turn == work_turn else prompt
        pictures = [seen.picture for _, seen in self.log[logged:] if seen.picture]
        opening = f"{self.briefing}\n\n" if self.cursor.turn == 1 else ""
        reply = self.client.ask(self.cursor, system, opening + prompt, pictures, work_turn, tools, results)
        self.cursor, self.format = self.cursor.next_turn(), reply.format
        return reply

    def _act(self, workspace: Workspace | None, reply: Reply, shown: list[str]) -> str | None:
        """Carry out a reply. Its `done` counts only if all else in it succeeded."""
        if self.answers_a_user and workspace and is_final_answer(reply, self._has_called):
            return without_reasoning(reply.text).strip()
        self._has_called |= bool(reply.calls)
        actions = actions_of(reply)
        observations = self._carry_out(workspace, actions.steps)
        shown += [observation.text for observation in observations]
        if workspace and actions.ignored:  # a role with no sandbox can only have been quoting
            if actions.done is not None:
                raise RefusedError(f"`done` was set aside, because a block was ignored. {actions.notice}")
            shown.append(f"[ignored] {actions.notice}")
        if actions.done is None or all(observation.ok for observation in observations):
            return actions.done
        shown.append("[`done` was set aside, because a step above failed. Send it again when you are ready.]")
        return None

    def _carry_out(self, workspace: Workspace | None, steps: Sequence[Step]) -> list[Observation]:
        if len(steps) > MAX_STEPS:
            raise RefusedError(f"Nothing was done: a reply may hold at most {MAX_STEPS} steps.")
        if sum(isinstance(step, Look) for step in steps) > MAX_LOOKS:
            raise RefusedError(f"Nothing was done: a reply may look at no more than {MAX_LOOKS} images.")
        observations = [self._take(workspace, step) for step in steps]
        self.log += zip(steps, observations, strict=True)
        return observations

    def _take(self, workspace: Workspace | None, step: Step) -> Observation:
        if isinstance(step, Search):
            return self.search(step.query) if self.search else Observation(False, "[you have no search]")
        return workspace.act(step) if workspace else Observation(False, "[you have no sandbox]")
