"""Putting a question to a live model, within what it can take in."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from coevo.errors import UnavailableError
from coevo.models.compaction import LEAST_ROOM, Compaction, summary_of, summary_request
from coevo.models.journal import Exchange, Journal, Question, prompt_number
from coevo.models.library import count_tokens
from coevo.models.passages import FRAMING, Passage, messages_of, passages_of, size
from coevo.models.reply import Abilities, Cursor, ImageRefusedError, Message, Reply, Tool


@dataclass
class _FullError(Exception):
    """The provider refused a request for its length."""

    reply: Reply
    tokens: int


@dataclass(frozen=True)
class _System:
    """What comes ahead of the conversation in every request."""

    text: str
    tools: Sequence[Tool] = ()

    @property
    def tokens(self) -> int:
        return FRAMING + count_tokens(self.text) + sum(count_tokens(json.dumps(tool)) for tool in self.tools)


@dataclass
class Window:
    """One role's. It narrows when the provider refuses what was thought to fit."""

    abilities: Abilities
    reply_tokens: int | None
    journal: Journal
    call: Callable[[Cursor, Sequence[Message], Sequence[Tool]], Reply]
    record: Callable[[Exchange], None]
    model: str | None = None

    def __post_init__(self) -> None:
        self._vision, whole = self.abilities.vision, self.abilities.window
        # A fifth to a half is kept for the reply, and for a tokeniser that counts more.
        self._room = whole - min(max(self.reply_tokens or 0, whole // 5), whole // 2) if whole else None

    def ask(self, question: Question, work_turn: int, tools: Sequence[Tool] = ()) -> Exchange:
        if question.images and not self._vision:
            question = question.model_copy(update={"unseen": "blind"})
        turns = [exchange for exchange in self.journal.history(question.place) if not exchange.summary]
        text = next((asked.system for asked in (question, *reversed(turns)) if asked.system), "")
        system, room = _System(text, tools), self._room
        while True:
            try:
                fitted = self._fit(system, question, prompt_number(work_turn), room)
                reply = self._send(question.place, system, self._passages(system, fitted))
            except _FullError as full:
                room = min(full.tokens, room or full.tokens) * 3 // 4
                if room - system.tokens < LEAST_ROOM:
                    return Exchange(**dict(question), reply=full.reply)
            except ImageRefusedError:
                if question.images and not question.unseen:
                    question = question.model_copy(update={"unseen": "refused"})
                else:  # an earlier image, so this is not the model that saw it
                    self._vision = False
            else:
                self._room = room
                return Exchange(**dict(fitted), reply=reply)

    def _fit(self, system: _System, question: Question, work: int, room: int | None) -> Question:
        """Adds summaries to the journal, and cuts to the question."""
        if room is None:
            return question
        plan = Compaction(self._passages(system, question), room - system.tokens, work)
        if question.place.turn == 1 or plan.room < LEAST_ROOM:
            self._require_room(question.place, system.tokens + size(plan.passages))
            return question
        interrupted = self.journal.history(question.place)[-1].summary is not None
        if size(plan.passages) <= plan.room and not interrupted:
            return question
        question = question.model_copy(update={"cuts": plan.cuts})
        while stretch := (plan := Compaction(self._passages(system, question), plan.room, work)).next_stretch:
            self._summarise(question.place, plan, stretch, room)
        return question

    def _require_room(self, place: Cursor, tokens: int) -> None:
        if (whole := self.abilities.window) and tokens > whole:
            raise UnavailableError(
                f"The prompt for {place} has about {tokens} tokens, and does not fit the context window of "
                f"{whole}. Use a larger model, or raise --context-tokens if this one can take more."
            )

    def _summarise(self, place: Cursor, plan: Compaction, stretch: Sequence[Passage], room: int) -> None:
        system, prompt = summary_request(plan.passages[0], stretch, plan.summary_tokens, room)
        reply = self._send(place, _System(system), [Passage(1, 1, "prompt", prompt)])
        summary = summary_of(stretch, reply.text, plan.summary_tokens)
        self.record(Exchange(place=place, system=system, prompt=prompt, reply=reply, summary=summary))

    def _passages(self, system: _System, question: Question) -> list[Passage]:
        history, picture_store = self.journal.history(question.place), self.journal.picture_store
        caller = self.model if system.tools else None
        return passages_of(history, question, lambda image: self._vision and picture_store.has(image), caller)

    def _send(self, place: Cursor, system: _System, passages: Sequence[Passage]) -> Reply:
        reply = self.call(place, messages_of(system.text, passages, self.journal.picture_store), system.tools)
        if reply.ending == "context_full":
            raise _FullError(reply, system.tokens + size(passages))
        return reply


def notes_on(exchange: Exchange) -> Iterator[str]:
    """For the user, on what the model was not shown."""
    role, model = f"The {exchange.place.role.replace('_', ' ')}", exchange.reply.model
    if exchange.unseen == "blind":
        yield (
            f"{role} asked to look at an image or a PDF page, and was told that {model} cannot see. "
            "If it can, set `vision = true` in coevo.toml, or COEVO_VISION=true."
        )
    if exchange.unseen == "refused":
        yield (
            f"{role} went on without an image that {model} refused. "
            "If it cannot see, set `vision = false` in coevo.toml, or COEVO_VISION=false."
        )
    window = f"to fit the context window of {model} (--context-tokens). The transcripts hold all of it."
    if exchange.summary:
        yield f"{role}'s conversation was summarised {window}"
    if exchange.cuts:
        yield f"{role} was shown only part of a long prompt, {window}"
