"""The one way to a model: through the journal, and within the caps."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

from coevo.disk import space_reserved
from coevo.errors import UnavailableError
from coevo.models.budget import Budget, Caps, HaltedError
from coevo.models.endpoint import reachable_models
from coevo.models.journal import JOURNAL_FILE, Exchange, Journal, Question, Replay, journals_in, read_journal
from coevo.models.pictures import Picture
from coevo.models.provider import Provider
from coevo.models.reply import Cursor, Message, Reply, Tool
from coevo.models.usage import Usage
from coevo.models.window import Window, notes_on
from coevo.settings import AnyRole, Role, Settings, model_role
from coevo.store import FORMAT

MAX_EMPTY = 4
"""Empty replies in a row, after which the model is taken to be unavailable."""
_AFTER_EMPTY = "\n\n[Your last reply was empty. Keep any reasoning short, and then answer.]"


def require_models(settings: Settings, roles: Sequence[AnyRole] = get_args(Role)) -> None:
    """Raises if a client could not answer for these roles. Finding out makes no call and writes nothing."""
    if settings.replay:
        Replay(settings.replay)
        return
    reachable_models(settings, roles)
    for model in settings.rival_models if "generator" in roles else ():
        reachable_models(settings.with_generator(model), ["generator"])


class Client:
    """It answers from its folder's journal, or else from a recording or a live model."""

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        shared: Budget | None = None,
        transcripts: Path | None = None,
        on_reply: Callable[[], None] = lambda: None,
        whole: "Client | None" = None,
        capped: bool = True,
    ) -> None:
        """If `capped`, the settings' caps apply to this folder. A `shared` budget applies to others too."""
        self.halt: threading.Event = whole.halt if whole else threading.Event()
        """Once it is set, no further call is made."""
        self._model = (
            Replay(settings.replay) if settings.replay else Provider(settings, self.halt, shared, self._lost)
        )
        self.journal = Journal(folder / JOURNAL_FILE, transcripts or folder)
        self.usage = Usage.in_journals(journals_in(folder))
        """With that of its parts."""
        own = Budget().open(Caps.of(settings), self.usage) if capped else None
        self._budgets: list[Budget] = whole._budgets if whole else list(filter(None, [own, shared]))
        self._settings, self._shared, self._whole, self._on_reply = settings, shared, whole, on_reply
        self._counting = threading.Lock()
        self._windows: dict[AnyRole, Window] = {}

    def part(self, place: Path, generator_model: str | None = None) -> "Client":
        """For a rollout's folder below this one. With a journal each, rollouts may go on in any order."""
        settings = self._settings.with_generator(generator_model)
        if source := settings.replay:
            recorded = (source if source.is_dir() else source.parent) / place
            if not (recorded / JOURNAL_FILE).is_file():
                self._admit()  # a recording that a cap ended has no more rollouts
                raise UnavailableError(f"{recorded} is missing. Replay needs the same task and settings.")
            settings = settings.model_copy(update={"replay": recorded})
        return Client(settings, self.journal.folder / place, self._shared, whole=self)

    def ask(
        self,
        place: Cursor,
        system: str,
        prompt: str,
        pictures: Sequence[Picture] = (),
        work_turn: int = 1,
        tools: Sequence[Tool] = (),
        results: Sequence[str] = (),
    ) -> Reply:
        """A turn that is on record is not asked again, and keeps its recorded prompt.

        The prompt of `work_turn` set the work in hand. Like the first, it is never summarised.
        `results` answer the calls in the reply before.
        """
        if recorded := self.journal.get(place := self._as_recorded(place)):
            return recorded.reply
        before = self.journal.get(place.model_copy(update={"turn": place.turn - 1}))
        question = Question(
            place=place,
            system=None if before and before.reply.native == bool(tools) else system,
            results=tuple(results),
            prompt=prompt.encode(errors="replace").decode(),  # a file's name need not be UTF-8
            images=tuple(map(self.journal.picture_store.add, pictures)),
        )
        if isinstance(self._model, Replay):
            exchange = self._replayed(self._model, question)
        else:
            exchange = self._answered(self._model, question, work_turn, tools)
        self._record(exchange)
        return exchange.reply

    def calls_tools(self, place: Cursor) -> bool:
        """Whether the model is to be offered tools at a turn. What is on record needs no model to say."""
        if recorded := self.journal.get(place := self._as_recorded(place)):
            return recorded.reply.native
        if isinstance(self._model, Replay):
            self._admit()  # a recording that a cap ended has no more turns
            return self._model.turn(place)[-1].reply.native
        return self._model.abilities(place.role).tool_calls

    def _as_recorded(self, place: Cursor) -> Cursor:
        """In format 1, a role bore the name of the one whose model it uses."""
        return place.model_copy(update={"role": model_role(place.role)}) if self.format == 1 else place

    @property
    def format(self) -> int:
        """The oldest of the replies that are on record, or are to be replayed."""
        replayed = self._model.format if isinstance(self._model, Replay) else FORMAT
        return min([replayed, *(reply.format for reply in self.journal.replies())])

    def recording_mentions(self, text: str) -> bool:
        return isinstance(self._model, Replay) and self._model.mentions(text)

    def notes(self) -> list[str]:
        return sorted({note for exchange in self.journal.exchanges() for note in notes_on(exchange)})

    def window(self, role: AnyRole) -> int | None:
        """In tokens, if it is known."""
        return self._model.abilities(role).window if isinstance(self._model, Provider) else None

    def sees(self, role: AnyRole) -> bool:
        """Unless its model is known not to take images."""
        known = self._model.abilities(role) if isinstance(self._model, Provider) else self._settings
        return known.vision is not False

    def models(self) -> dict[str, list[str]]:
        """The models that answered for each role."""
        used: dict[str, set[str]] = {}
        for exchange in chain.from_iterable(map(read_journal, journals_in(self.journal.folder))):
            if not exchange.is_void:
                used.setdefault(exchange.place.role, set()).add(exchange.reply.model)
        return {role: sorted(names) for role, names in sorted(used.items())}

    def _answered(
        self, provider: Provider, question: Question, work_turn: int, tools: Sequence[Tool]
    ) -> Exchange:
        if (role := question.place.role) not in self._windows:
            call, abilities = partial(self._call, provider), provider.abilities(role)
            model = provider.settings.model_for(role)
            self._windows[role] = Window(
                abilities, self._settings.max_reply_tokens, self.journal, call, self._record, model
            )
        again = question.model_copy(update={"prompt": question.prompt + _AFTER_EMPTY})
        for asked in (question, *[again] * (MAX_EMPTY - 1)):
            if not (exchange := self._windows[role].ask(asked, work_turn, tools)).is_void:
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
        made = sum(exchange.place == question.place for exchange in self.journal.history(question.place))
        for summary in summaries[made:]:
            self._record(summary)
            self._admit()
        asked = {name: getattr(question, name) for name in ("system", "results", "prompt", "images")}
        return turn.model_copy(update=asked)

    def _call(
        self, provider: Provider, place: Cursor, messages: Sequence[Message], tools: Sequence[Tool]
    ) -> Reply:
        self._admit()
        with space_reserved(self.journal.folder):  # a reply that cannot be kept would be paid for again
            return provider.complete(place, messages, tools).model_copy(update={"format": FORMAT})

    def _lost(self, place: Cursor, estimate: Reply) -> None:
        self._record(Exchange(place=place, prompt="", reply=estimate.model_copy(update={"format": FORMAT})))
        self._admit()

    def _record(self, exchange: Exchange) -> None:
        self.journal.add(exchange)
        for budget in self._budgets:
            budget.charge(Usage.of([exchange.reply]))
        for client in filter(None, (self, self._whole)):
            with client._counting:
                client.usage += Usage.of([exchange.reply])
            client._on_reply()

    def _admit(self) -> None:
        for budget in self._budgets:
            budget.check()
        if self.halt.is_set():
            raise HaltedError
