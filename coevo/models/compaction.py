"""What to cut and what to summarise, so that a conversation fits its window again with room to grow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import accumulate, groupby, takewhile
from textwrap import indent

from coevo.models.journal import Summary
from coevo.models.library import count_tokens
from coevo.models.passages import FRAMING, Passage, clip, size

LEAST_ROOM = 600
"""Tokens, beyond the system prompt, that a conversation needs to go on."""
_LONGEST_SUMMARY = 4000


@dataclass(frozen=True)
class Compaction:
    passages: Sequence[Passage]
    room: int
    """Tokens for the passages."""
    work: int
    """The number of the prompt that set the work in hand."""

    @property
    def cuts(self) -> dict[int, int]:
        """The tokens to which prompts must be cut, by their numbers.

        The standing prompts share two thirds of the room, and the latest gets half of what they leave.
        """
        cuts, left = {}, self.room * 2 // 3
        for index, passage in enumerate(sorted(self._standing, key=lambda passage: passage.tokens)):
            if passage.tokens > (share := left // (len(self._standing) - index)):
                cuts[passage.first] = share
            left -= min(passage.tokens, share)
        latest, share = self.passages[-1], (self.room // 3 + left) // 2
        if latest not in self._standing and latest.tokens > share:
            cuts[latest.first] = share
        return cuts

    @property
    def summary_tokens(self) -> int:
        return min(self._free // 8, _LONGEST_SUMMARY)

    @property
    def next_stretch(self) -> Sequence[Passage]:
        """What to summarise, once the cuts are made. Nothing, if half the room is free or no more can be."""
        fixed = {*self._standing, self.passages[-1]}
        loose = [passage for passage in self.passages if passage not in fixed]
        if size(loose) <= (self.room - size(fixed)) // 2:
            return ()
        if (longest := max(loose, key=lambda passage: passage.tokens)).tokens > self._free // 4:
            return [longest]
        head = takewhile(lambda passage: passage.kind != "summary", _within(loose, self._free // 10))
        tail = _within(reversed(loose), self._free // 5)
        middle = self._first_stretch(kept={*fixed, *head, *tail})
        return middle or (self._first_stretch(kept=fixed) if size(self.passages) > self.room else ())

    def _first_stretch(self, kept: set[Passage]) -> Sequence[Passage]:
        """One that a single call can read, and that its summary would shorten."""
        for is_kept, group in groupby(self.passages, kept.__contains__):
            stretch = _within(group, self.room * 4 // 5)
            if not is_kept and size(stretch) > self.summary_tokens * 3 // 2:
                return stretch
        return ()

    @cached_property
    def _standing(self) -> list[Passage]:
        """The first prompt, and the one that set the work in hand. Neither is ever summarised."""
        return [p for p in self.passages if p.kind == "prompt" and p.first in (1, self.work)]

    @property
    def _free(self) -> int:
        return self.room - size(self._standing)


def _within(passages: Iterable[Passage], tokens: int) -> list[Passage]:
    """As many of the first as fit."""
    listed = list(passages)
    totals = accumulate(passage.tokens for passage in listed)
    return [passage for passage, total in zip(listed, totals, strict=True) if total <= tokens]


def summary_request(first: Passage, stretch: Sequence[Passage], tokens: int, room: int) -> tuple[str, str]:
    """A system prompt and a prompt, which together fit `room`, for a summary of `tokens`."""
    system = (files("coevo.models") / "summary.md").read_text(encoding="utf-8").format(words=tokens // 2)
    opening = f"The conversation began:\n\n{_fenced(clip(first.text, room // 8))}\n\nThe part to shorten:\n\n"
    told = "\n\n".join(f"# {passage.name}\n{_fenced(passage.full_text)}" for passage in stretch)
    return system, clip(opening + told, room - count_tokens(system) - 2 * FRAMING)


def summary_of(stretch: Sequence[Passage], said: str, tokens: int) -> Summary:
    """No longer than `tokens`. If the model said nothing, the stretch's own head and tail have to do."""
    notes = said.strip() or "\n".join(passage.full_text for passage in stretch)
    text = f"[part of this conversation, shortened]\n{indent(notes, '> ', lambda _: True)}"
    return Summary(first=stretch[0].first, last=stretch[-1].last, text=clip(text, tokens - FRAMING))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
