"""A conversation as the model is shown it: with summaries in their places, and long prompts cut."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from coevo.models.journal import Exchange, Question, message_name, prompt_number
from coevo.models.library import count_tokens
from coevo.models.pictures import PictureStore, StoredPicture
from coevo.models.reply import Message, Piece

FRAMING = 12
"""Tokens around a message's text."""


@dataclass(frozen=True)
class Passage:
    """Stands for the messages from `first` to `last`."""

    first: int
    last: int
    kind: Literal["prompt", "reply", "summary"]
    text: str
    images: tuple[StoredPicture, ...] = ()

    @property
    def tokens(self) -> int:
        return FRAMING + count_tokens(self.text) + sum(image.tokens for image in self.images)

    @property
    def name(self) -> str:
        return "an earlier summary" if self.kind == "summary" else message_name(self.first)

    def without(self, images: Sequence[StoredPicture], why: str) -> "Passage":
        if not images:
            return self
        text = f"{self.text}\n\n[{', '.join(image.name for image in images)}: not shown, {why}]"
        return replace(self, text=text, images=tuple(image for image in self.images if image not in images))

    def cut(self, tokens: int) -> "Passage":
        if self.tokens <= tokens:
            return self
        kept, left = 0, tokens - FRAMING - min(count_tokens(self.text), tokens // 4)
        while kept < len(self.images) and (left := left - self.images[kept].tokens) >= 0:
            kept += 1
        why = "for lack of room. Look at one at a time, or at a smaller copy"
        fewer = self.without(self.images[kept:], why)
        left = tokens - FRAMING - sum(image.tokens for image in fewer.images)
        return replace(fewer, text=clip(fewer.text, left))


def size(passages: Iterable[Passage]) -> int:
    return sum(passage.tokens for passage in passages)


@lru_cache(maxsize=256)
def clip(text: str, tokens: int) -> str:
    """Its head and tail."""
    clipped, half = text, len(text) // 2
    while half and (count := count_tokens(clipped)) > tokens:
        half = max(int(half * tokens / count * 0.97), 0)
        gap = f"\n[... {len(text) - 2 * half} characters left out, for lack of room ...]\n"
        clipped = text[:half] + gap + text[len(text) - half :]
    return clipped


def passages_of(
    history: Sequence[Exchange], question: Question, visible: Callable[[StoredPicture], bool]
) -> list[Passage]:
    cuts = {number: tokens for asked in (*history, question) for number, tokens in asked.cuts.items()}
    passages: list[Passage] = []

    def add_prompt(asked: Question) -> int:
        number = prompt_number(asked.place.turn)
        passages.append(Passage(number, number, "prompt", asked.told, () if asked.unseen else asked.images))
        return number

    for exchange in history:
        if summary := exchange.summary:
            passages[:] = [
                *(passage for passage in passages if passage.last < summary.first),
                Passage(summary.first, summary.last, "summary", summary.text),
                *(passage for passage in passages if passage.first > summary.last),
            ]
        else:
            number = add_prompt(exchange) + 1
            # Some providers refuse an empty message.
            passages.append(Passage(number, number, "reply", exchange.reply.text.strip() or "(no reply)"))
    add_prompt(question)
    seen = (p.without([image for image in p.images if not visible(image)], "any more") for p in passages)
    return [p.cut(cuts[p.first]) if p.kind == "prompt" and p.first in cuts else p for p in seen]


def messages_of(system: str, passages: Iterable[Passage], picture_store: PictureStore) -> list[Message]:
    """A summary joins the prompts next to it, as some servers insist that the two sides take turns."""
    messages = [Message(role="system", content=system)]
    for is_reply, group in groupby(passages, lambda passage: passage.kind == "reply"):
        joined = list(group)
        text = "\n\n".join(passage.text for passage in joined)
        images: list[Piece] = [
            {"type": "image_url", "image_url": {"url": picture_store.url(image)}}
            for passage in joined
            for image in passage.images
        ]
        content = [{"type": "text", "text": text}, *images] if images else text
        messages.append(Message(role="assistant" if is_reply else "user", content=content))
    return messages
