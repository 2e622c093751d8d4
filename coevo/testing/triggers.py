"""A skill's trigger sets: a model is shown its description among its neighbours', and chooses a skill."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from toolz import partition_all

from coevo.errors import UnavailableError
from coevo.files import digest
from coevo.models.reply import Cursor
from coevo.roles.descriptions import Skills, choose
from coevo.runs.scores import Pair, Rate, paired
from coevo.store import Record, load, save
from coevo.testing.records import Amount, NotRun, Part, SkillTest
from coevo.testing.session import Session
from coevo.testing.trigger_sets import Requests
from coevo.testing.verdicts import by_majority, compared, first_not_run

_REQUESTS_AT_A_TIME = 20
_LONGEST_NAME = 70
_CHOICES = "choices.json"

Choice = str | NotRun | None
"""The skill that was loaded, if any was."""


class _Choices(Record):
    chosen: dict[str, str | None]
    """By the digest of the request."""


@dataclass(frozen=True)
class Offered:
    """A skill as an agent is offered it."""

    name: str
    skills: Skills
    """With its own."""


def run_triggers(requests: Requests, skill: Offered, earlier: Offered | None, session: Session) -> Part:
    names, versions = names_of(requests), [skill, *filter(None, [earlier])]
    repeats = range(1, session.settings.rollouts + 1)
    rounds = [[_Round(each.skills, repeat, requests, session) for repeat in repeats] for each in versions]
    if is_alike := earlier is not None and earlier.skills == skill.skills:
        rounds[1] = rounds[0]
    different = list(chain(*rounds[:1] if is_alike else rounds))
    missing = Counter(request for each in different for request in each.missing)
    uncached = Amount(choices=missing.total())
    amounts = {
        "uncached": uncached,
        "cached": Amount(choices=len(requests) * len(different) - missing.total()),
    }
    if not session.opened:
        forecasts = (SkillTest.forecast(name, Amount(choices=missing[text])) for text, name in names.items())
        return Part(kind="triggers", tests=tuple(forecasts)).model_copy(update=amounts)
    if uncached:
        session.require_model("fresh_agent")
        session.on_progress(f"{skill.name}: {uncached} among {len(skill.skills)} skills")
    with ThreadPoolExecutor(session.settings.parallel) as pool:
        list(pool.map(_Round.complete, different))
    now, *before = (
        _Graded(version.name, requests, names, [each.choices for each in some])
        for version, some in zip(versions, rounds, strict=True)
    )
    tests, found = now.tests(), None
    if before:
        found = None if is_alike else paired(now.scores(), before[0].scores(), "cases")
        unfinished = first_not_run(choice for each in different for choice in each.choices.values())
        tests = compared(tests, before[0].tests(), found, unfinished)
    passes = Rate.among([bool(score) for score in now.scores().values()])
    return Part(kind="triggers", tests=tuple(tests), by_model=passes, difference=found).model_copy(
        update=amounts
    )


@dataclass(frozen=True)
class _Round:
    """One choice for each request. Only those that are not on record are asked."""

    skills: Skills
    repeat: int
    requests: Requests
    session: Session

    @cached_property
    def choices(self) -> dict[str, Choice]:
        folder, known = self.session.folder / self._place, dict[str, str | None]()
        for file in sorted(folder.glob(f"*/{_CHOICES}")) if self.session.is_kept(self._place) else ():
            known |= load(file, _Choices).chosen
        return {text: known[digest(text)] for text in self.requests if digest(text) in known}

    @property
    def missing(self) -> list[str]:
        """In an order that tells nothing of which should load the skill."""
        return sorted(self.requests.keys() - self.choices.keys(), key=digest)

    def complete(self) -> None:
        for some in partition_all(_REQUESTS_AT_A_TIME, self.missing):
            chosen = self.session.paying(digest(*some), partial(self._ask, some))
            self.choices.update(dict.fromkeys(some, chosen) if isinstance(chosen, NotRun) else chosen)

    def _ask(self, requests: Sequence[str]) -> dict[str, str | None]:
        part = self.session.work.part(self._place / digest(*requests)[:12])
        if (chosen := choose(part.client(), Cursor(role="fresh_agent"), self.skills, requests)) is None:
            shutil.rmtree(part.path)  # or its journal would give the same replies next time
            raise UnavailableError("The model gave no usable choice of skills. It is asked again next time.")
        save(part.path / _CHOICES, _Choices(chosen=dict(zip(map(digest, requests), chosen, strict=True))))
        return dict(zip(requests, chosen, strict=True))

    @cached_property
    def _place(self) -> Path:
        key = digest(self.session.key("fresh_agent"), *chain(*sorted(self.skills.items())))
        return Path("triggers", key[:16], str(self.repeat))


@dataclass(frozen=True)
class _Graded:
    skill: str
    requests: Requests
    names: Mapping[str, str]
    rounds: Sequence[Mapping[str, Choice]]

    def tests(self) -> list[SkillTest]:
        return [
            by_majority(name, self._tries(text), self._failure(text)) for text, name in self.names.items()
        ]

    def scores(self) -> dict[Pair, float]:
        return {
            Pair(name, name, repeat): float(right)
            for text, name in self.names.items()
            for repeat, right in enumerate(self._tries(text))
            if not isinstance(right, NotRun)
        }

    def _tries(self, request: str) -> list[bool | NotRun]:
        choices = (each[request] for each in self.rounds)
        return [c if isinstance(c, NotRun) else (c == self.skill) == self.requests[request] for c in choices]

    def _failure(self, request: str) -> str:
        choices = Counter(each[request] or "no skill" for each in self.rounds)
        made = (f"{name} in {times}" for name, times in choices.most_common() if isinstance(name, str))
        should = "should" if self.requests[request] else "should not"
        return f"It {should} load {self.skill}. Of {len(self.rounds)} tries, a model chose {', '.join(made)}."


def names_of(requests: Requests) -> dict[str, str]:
    """Each by its first words, and no two alike."""
    names, taken = {}, Counter[str]()
    for request in requests:
        words = " ".join(request.split()).encode(errors="replace").decode()
        taken[name := words if len(words) <= _LONGEST_NAME else f"{words[:_LONGEST_NAME]}..."] += 1
        names[request] = f'"{name}"' if taken[name] == 1 else f'"{name}" ({taken[name]})'
    return names
