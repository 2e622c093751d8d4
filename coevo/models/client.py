"""The one way to a model: through the journal, and within the caps."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coevo.disk import space_reserved
from coevo.errors import UnavailableError
from coevo.models.journal import Exchange, Journal, Question
from coevo.models.notes import notes_on
from coevo.models.pictures import Picture
from coevo.models.replay import Replay
from coevo.models.reply import Cursor, Message, Model, Reply
from coevo.models.window import Window
from coevo.settings import Role, Settings
from coevo.store import FORMAT

MAX_EMPTY = 4
"""Empty replies in a row, after which the model is taken to be unavailable."""
_AFTER_EMPTY = "\n\n[Your last reply was empty. Keep any reasoning short, and answer in plain text.]"


class CapReachedError(Exception):
    """The run has spent what it may. Its message names the flag that raises the cap."""


class HaltedError(Exception):
    """The run is ending for a reason that arose elsewhere."""


@dataclass(frozen=True)
class Usage:
    tokens: int
    cost: float
    unpriced: tuple[str, ...]
    """Models whose calls `cost` leaves out."""


class Client:
    def __init__(
        self,
        model: Model,
        journal: Journal,
        settings: Settings,
        halt: threading.Event | None = None,
        on_reply: Callable[[], None] = lambda: None,
    ) -> None:
        self._model = model
        self._journal = journal
        self._settings = settings
        self._halt = halt or threading.Event()
        self._on_reply = on_reply
        self._windows: dict[Role, Window] = {}

    def ask(
        self, place: Cursor, system: str, prompt: str, pictures: Sequence[Picture] = (), work_turn: int = 1
    ) -> Reply:
        """A turn that is on record is not asked again, and keeps its recorded prompt.

        The prompt of `work_turn` set the work in hand. Like the first, it is never summarised.
        """
        if recorded := self._journal.get(place):
            return recorded.reply
        question = Question(
            place=place,
            system=system if place.turn == 1 else None,
            prompt=prompt.encode(errors="replace").decode(),  # a file's name need not be UTF-8
            images=tuple(map(self._journal.picture_store.add, pictures)),
        )
        if isinstance(self._model, Replay):
            exchange = self._replayed(self._model, question)
        else:
            exchange = self._answered(question, work_turn)
        self._record(exchange)
        return exchange.reply

    @property
    def format(self) -> int:
        """The oldest of the replies that are on record, or are to be replayed."""
        replayed = self._model.format if isinstance(self._model, Replay) else FORMAT
        return min([replayed, *(reply.format for _, reply in self._journal.replies())])

    def notes(self) -> list[str]:
        """Sentences for the user, on what a model was not shown."""
        return notes_on(self._journal.exchanges())

    def spent(self) -> Usage:
        replies = [reply for _, reply in self._journal.replies()]
        return Usage(
            tokens=sum(reply.tokens for reply in replies),
            cost=sum(reply.cost or 0 for reply in replies),
            unpriced=tuple(sorted({reply.model for reply in replies if reply.cost is None})),
        )

    def models(self) -> dict[str, list[str]]:
        """The models that answered for each role."""
        used: dict[str, set[str]] = {}
        for exchange in self._journal.exchanges():
            used.setdefault(exchange.place.role, set()).add(exchange.reply.model)
        return {role: sorted(names) for role, names in sorted(used.items())}

    def _answered(self, question: Question, work_turn: int) -> Exchange:
        again = question.model_copy(update={"prompt": question.prompt + _AFTER_EMPTY})
        for asked in (question, *[again] * (MAX_EMPTY - 1)):
            if not (exchange := self._window(question.place.role).ask(asked, work_turn)).is_void:
                return exchange
            self._record(exchange)
        reply = exchange.reply
        raise UnavailableError(
            f"{reply.model} gave {MAX_EMPTY} empty replies in a row: {reply.empty_because}. "
            "Mend that, or go on with another model."
        )

    def _replayed(self, replay: Replay, question: Question) -> Exchange:
        """Room is made as it was in the recorded run, so nothing is counted."""
        self._admit()
        *summaries, turn = replay.turn(question.place)
        made = sum(exchange.place == question.place for exchange in self._journal.history(question.place))
        for summary in summaries[made:]:
            self._record(summary)
            self._admit()
        asked = {"system": question.system, "prompt": question.prompt, "images": question.images}
        return turn.model_copy(update=asked)

    def _window(self, role: Role) -> Window:
        if role not in self._windows:
            abilities, reply_tokens = self._model.abilities(role), self._settings.max_reply_tokens
            self._windows[role] = Window(abilities, reply_tokens, self._journal, self._call, self._record)
        return self._windows[role]

    def _call(self, place: Cursor, messages: Sequence[Message]) -> Reply:
        self._admit()
        with space_reserved(self._journal.folder):  # a reply that cannot be kept would be paid for again
            return self._model.complete(place, messages).model_copy(update={"format": FORMAT})

    def _record(self, exchange: Exchange) -> None:
        self._journal.add(exchange)
        self._on_reply()

    def _admit(self) -> None:
        spent, settings = self.spent(), self._settings
        if spent.tokens >= settings.max_tokens_total:
            raise CapReachedError(
                f"the token cap was reached (--max-tokens-total {settings.max_tokens_total})"
            )
        if spent.cost >= settings.max_cost:
            raise CapReachedError(f"the cost cap was reached (--max-cost {settings.max_cost:g})")
        if self._halt.is_set():
            raise HaltedError
