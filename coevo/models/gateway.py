"""The one way to a model: through the journal, and within the caps."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from coevo.models.journal import Exchange, Journal
from coevo.models.reply import Message, Model, Place, Reply
from coevo.settings import Settings


class CapReachedError(Exception):
    """The run has spent what it may. Its message names the flag that raises the cap."""


class HaltedError(Exception):
    """The run is ending for a reason that arose elsewhere."""


@dataclass(frozen=True)
class Spent:
    tokens: int
    cost: float
    unpriced: tuple[str, ...]
    """Models whose calls `cost` leaves out."""


class Gateway:
    def __init__(
        self,
        model: Model,
        journal: Journal,
        settings: Settings,
        halt: threading.Event,
        on_reply: Callable[[], None],
    ) -> None:
        self._model = model
        self._journal = journal
        self._settings = settings
        self._halt = halt
        self._on_reply = on_reply

    def ask(self, place: Place, system: str, prompt: str) -> Reply:
        """A turn that is on record is not asked again, and keeps its recorded prompt."""
        if recorded := self._journal.get(place):
            return recorded.reply
        self._admit()
        earlier = self._journal.before(place)
        messages = [Message(role="system", content=(earlier[0].system or "") if earlier else system)]
        for exchange in earlier:
            messages.append(Message(role="user", content=exchange.prompt))
            # Some providers refuse an empty message.
            messages.append(Message(role="assistant", content=exchange.reply.text.strip() or "(no reply)"))
        prompt = prompt.encode(errors="replace").decode()  # a file's name need not be UTF-8
        reply = self._model.complete(place, [*messages, Message(role="user", content=prompt)])
        self._journal.add(
            Exchange(place=place, system=None if earlier else system, prompt=prompt, reply=reply)
        )
        self._on_reply()
        return reply

    def spent(self) -> Spent:
        replies = [reply for _, reply in self._journal.replies()]
        return Spent(
            tokens=sum(reply.tokens for reply in replies),
            cost=sum(reply.cost or 0 for reply in replies),
            unpriced=tuple(sorted({reply.model for reply in replies if reply.cost is None})),
        )

    def models(self) -> dict[str, list[str]]:
        """The models that answered for each role."""
        used: dict[str, set[str]] = {}
        for place, reply in self._journal.replies():
            used.setdefault(place.role, set()).add(reply.model)
        return {role: sorted(names) for role, names in sorted(used.items())}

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
