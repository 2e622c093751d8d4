"""What roles get from a search: labelled passages, always shown as quotations, and notes that cite them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from coevo.agent.workspace import Observation
from coevo.files import digest
from coevo.roles.templates import render
from coevo.store import Record
from coevo_retrieval.findings import Passage
from coevo_retrieval.query_scrubbing import normalise

LABEL = re.compile(r"\bS[0-9a-f]{5}\b")
LONGEST_QUOTATION = 30
"""Words in a row that a skill may share with a source. Numbers are facts, and do not count."""


def label(passage: Passage) -> str:
    """From its content, so that searches side by side, or a replay, give the same labels."""
    return "S" + digest(passage.address, passage.text)[:5]


@dataclass(frozen=True)
class SearchResult:
    """Findings, less what was dropped and why."""

    passages: tuple[Passage, ...]
    problems: tuple[str, ...]


LookUp = Callable[[str], SearchResult | None]
"""Gives None once the run's searches are spent."""


class Notes(Record):
    subject: str
    text: str
    cited: tuple[Passage, ...]

    def __str__(self) -> str:
        return render("research/notes.md", notes=self, passages=_labelled(self.cited))


@dataclass
class SearchTool:
    """One role's searches during one step."""

    look_up: LookUp
    allowance: int
    seen: dict[str, Passage] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)

    def __call__(self, query: str) -> Observation:
        result = self.look_up(query) if self.allowance else None
        if result is None:
            return Observation(False, "[no searches are left: go on with what you have]")
        self.allowance -= 1
        found = _labelled(result.passages)
        # After a resume, a query may find passages although the model was shown a failure for it.
        is_repeated = normalise(query) in self.asked
        new = {name: passage for name, passage in found.items() if is_repeated or name not in self.seen}
        self.seen |= new
        self.asked.add(normalise(query))
        hits = {"passages": new, "shown_before": [name for name in found if name not in new]}
        left = self.allowance
        text = render("research/results.md", query=query, problems=result.problems, left=left, **hits)
        return Observation(False, text)  # not ok, so that a `done` written before reading it is set aside


def copied(text: str, passages: Iterable[Passage]) -> Passage | None:
    """A passage that `text` quotes at length."""
    runs = set(_runs(text))
    return next((passage for passage in passages if not runs.isdisjoint(_runs(passage.text))), None)


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"[^\W\d_]+", text.casefold())
    starts = range(len(words) - LONGEST_QUOTATION + 1)
    return (tuple(words[start : start + LONGEST_QUOTATION]) for start in starts)


def _labelled(passages: Iterable[Passage]) -> dict[str, Passage]:
    return {label(passage): passage for passage in passages}
