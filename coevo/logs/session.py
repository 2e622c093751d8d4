"""A session as a reader builds it up: bounded in size, and redacted as it becomes an episode."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from coevo.files import digest
from coevo.logs.episodes import Episode, PassedOver, Step, fair_share
from coevo.logs.redaction import Excerpt, Redactor
from coevo.logs.skill_use import skills_loaded
from coevo.skill.rules import slug

FIRST_STEPS, LAST_STEPS = 20, 60
NOTABLE_STEPS = 40
"""Of those in between: the latest prompts, failures and loads of a skill."""
LONGEST_REQUEST = 16_000
LONGEST_TEXT = 6_000
ALL_TEXTS = 80_000
MAX_SKILLS = 50
MAX_HISTORY = 100

_LONGEST_NAME = 100
_EXIT_STATUS = re.compile(r"(?m)^(?:Process exited with code|Exit [Cc]ode:?|\[exit status) (-?\d{1,10})\]?$")


@dataclass
class _Draft:
    number: int
    kind: Literal["prompt", "reply", "action"]
    text: Excerpt
    key: str = ""
    tool: str = ""
    skills: Iterable[str] = ()
    feedback: Excerpt = field(default_factory=Excerpt)
    failed: bool = False

    @property
    def used(self) -> Iterable[str]:
        """A command may print a skill and then fail, or miss one and go on."""
        seen = self.feedback.ends
        if self.failed and "description:" not in seen:
            return ()
        return [name for name in self.skills if f"{name}/SKILL.md: No such file" not in seen]


class Session:
    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.identity: tuple[str, ...] = ()
        """What tells this session from any other of its agent, however its log grows."""
        self.is_subagent = False
        self.started: datetime | None = None
        self.records = self.unreadable = self.unknown = 0
        self._first: list[_Draft] = []
        self._notable: deque[_Draft] = deque(maxlen=NOTABLE_STEPS)
        self._last: deque[_Draft] = deque()
        self._skills: set[str] = set()
        """Of the steps in between."""
        self._count = 0
        self._history: set[tuple[str, ...]] = set()

    def shares_history(self, *identity: str) -> None:
        """The log repeats the session with this identity, or holds a record by which its copies are known."""
        if len(self._history) < MAX_HISTORY:
            self._history.add(identity)

    def note_time(self, stamp: Any) -> None:
        if self.started is None:
            with suppress(ValueError, TypeError, OverflowError):
                time = datetime.fromisoformat(stamp)
                self.started = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)

    def prompt(self, text: str, key: str = "", skills: Iterable[str] = ()) -> None:
        if text.strip():
            self._add(_Draft(self._count, "prompt", Excerpt.of(text, LONGEST_REQUEST), key, skills=skills))

    def reply(self, text: str, key: str = "") -> None:
        if text.strip():
            self._add(_Draft(self._count, "reply", Excerpt.of(text, LONGEST_TEXT), key))

    def action(self, tool: str, arguments: Mapping[str, Any], key: str) -> None:
        text = "\n".join(f"{name}: {_plain(value)}" for name, value in arguments.items())
        skills = [name[:_LONGEST_NAME] for name in skills_loaded(tool, arguments)[:MAX_SKILLS]]
        self._add(_Draft(self._count, "action", Excerpt.of(text, LONGEST_TEXT), key, tool, skills))

    def feedback(self, key: str, text: str, failed: bool = False) -> None:
        """Of the latest action with this key."""
        for draft in reversed(self._drafts()):
            if draft.kind == "action" and draft.key == key:
                draft.feedback = Excerpt.of(text, LONGEST_TEXT)
                draft.failed = failed or any(map(int, _EXIT_STATUS.findall(draft.feedback.ends)[:1]))
                return

    def note_skills(self, skills: Iterable[str]) -> None:
        for name in skills:
            if len(self._skills) < MAX_SKILLS:
                self._skills.add(name[:_LONGEST_NAME])

    def rewind(self, key: str) -> None:
        """Take back the steps with this key, and all after them."""
        number = next((draft.number for draft in self._drafts() if draft.key == key), self._count)
        for drafts in (self._last, self._notable, self._first):
            while drafts and drafts[-1].number >= number:
                drafts.pop()
        self._count = number

    @contextmanager
    def replacing(self, key: str) -> Iterator[None]:
        """The steps that are added meanwhile take the place of those with this key, if there are any."""
        drafts = self._drafts()
        places = [place for place, draft in enumerate(drafts) if draft.key == key]
        later, end = (drafts[places[-1] + 1 :], drafts[places[-1]].number + 1) if places else ([], 0)
        self.rewind(key)
        yield
        shift = self._count - end
        for draft in later:
            self._count = draft.number = draft.number + shift
            self._add(draft)

    def remove(self, key: str) -> None:
        with self.replacing(key):
            pass

    @property
    def request(self) -> Excerpt | None:
        """The prompt that it opens with, not yet redacted."""
        return next((draft.text for draft in self._first[:1] if draft.kind == "prompt"), None)

    def episode(self, passed: bool | None = None, request: Excerpt | None = None) -> Episode | None:
        """None if the agent did nothing. `passed` is its reward, and `request` is for a log with none."""
        drafts = self._drafts()
        if all(draft.kind == "prompt" for draft in drafts):
            return None
        if request and not self.request:
            drafts.insert(0, _Draft(-1, "prompt", request))
        texts = [text for draft in drafts for text in (draft.text, draft.feedback)]
        redactor = Redactor(text.ends for text in texts)
        share = min(LONGEST_TEXT, fair_share((text.length for text in texts), ALL_TEXTS))
        asked = next((draft for draft in drafts if draft.kind == "prompt"), None)
        steps = (
            Step(
                kind=draft.kind,
                text=redactor.shortened(draft.text, LONGEST_REQUEST if draft is asked else share),
                tool=redactor.whole(draft.tool)[:_LONGEST_NAME],
                feedback=redactor.shortened(draft.feedback, share),
                failed=draft.failed,
                after_gap=draft.number - before.number - 1 if before else 0,
            )
            for before, draft in zip([None, *drafts], drafts, strict=False)
        )
        self.note_skills(name for draft in drafts for name in draft.used)
        agent = slug(redactor.whole(self.agent))
        return Episode(
            id=_id(agent, self.identity),
            agent=agent,
            user="",
            started=self.started,
            skills=tuple(sorted({slug(redactor.whole(name).rpartition(":")[2]) for name in self._skills})),
            outcome="unknown" if passed is None else "success" if passed else "failure",
            outcome_source=None if passed is None else "reward",
            steps=tuple(steps),
            records=self.records,
            passed_over=PassedOver(unreadable=self.unreadable, unknown=self.unknown),
            history=tuple(sorted(_id(agent, each) for each in self._history - {self.identity})),
        )

    def _add(self, draft: _Draft) -> None:
        (self._first if self._count < FIRST_STEPS else self._last).append(draft)
        self._count += 1
        if len(self._last) > LAST_STEPS:
            older = self._last.popleft()
            self.note_skills(older.used)
            if older.kind == "prompt" or older.failed or older.skills:
                self._notable.append(older)

    def _drafts(self) -> list[_Draft]:
        return [*self._first, *self._notable, *self._last]


def _id(agent: str, identity: tuple[str, ...]) -> str:
    return f"{agent}-{digest(json.dumps(identity))[:20]}"


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
