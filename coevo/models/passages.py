"""A conversation as the model is shown it: with summaries in their places, and long prompts cut."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, groupby, repeat
from typing import Literal

from coevo.models.journal import Exchange, Question, message_name, prompt_number
from coevo.models.library import count_tokens
from coevo.models.pictures import PictureStore, StoredPicture
from coevo.models.reply import Message, Piece, Reply
from coevo.models.tool_calls import handed_back

FRAMING = 12
"""Tokens around a message's text."""
_ELSEWHERE = "[see the next message]"
"""The result of a call that a summary tells of, or that handed in work which was accepted."""


@dataclass(frozen=True)
class Passage:
    """Stands for the messages from `first` to `last`."""

    first: int
    last: int
    kind: Literal["prompt", "reply", "summary"]
    text: str
    images: tuple[StoredPicture, ...] = ()
    results: tuple[str, ...] = ()
    """Of the calls in the reply before. They come ahead of the text."""
    original: Reply | None = field(default=None, compare=False)
    """Set if the reply goes back as it came, with its calls and reasoning, in place of the text."""

    @property
    def full_text(self) -> str:
        return "\n\n".join(filter(None, [*self.results, self.text]))

    @property
    def tokens(self) -> int:
        texts = sum(FRAMING + count_tokens(text) for text in (self.text, *self.results))
        if reply := self.original:
            texts += 2 * FRAMING * len(reply.calls) + count_tokens(
                reply.reasoning.get("reasoning_content", "")
            )
        return texts + sum(image.tokens for image in self.images)

    @property
    def name(self) -> str:
        return "an earlier summary" if self.kind == "summary" else message_name(self.first)

    def without(self, images: Sequence[StoredPicture], why: str) -> "Passage":
        if not images:
            return self
        text = f"{self.text}\n\n[{', '.join(image.name for image in images)}: not shown, {why}]".lstrip()
        return replace(self, text=text, images=tuple(image for image in self.images if image not in images))

    def cut(self, tokens: int) -> "Passage":
        if self.tokens <= tokens:
            return self
        kept, left = 0, tokens - FRAMING - min(count_tokens(self.full_text), tokens // 4)
        while kept < len(self.images) and (left := left - self.images[kept].tokens) >= 0:
            kept += 1
        why = "for lack of room. Look at one at a time, or at a smaller copy"
        fewer = self.without(self.images[kept:], why)
        left = tokens - FRAMING - sum(image.tokens for image in fewer.images)
        *results, text = _clip_each((*fewer.results, fewer.text), left - FRAMING * len(fewer.results))
        if (each := replace(fewer, results=tuple(results), text=text)).tokens <= tokens:
            return each
        return replace(fewer, results=(), text=clip(fewer.full_text, left))  # too many for a share each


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


def _clip_each(texts: Sequence[str], tokens: int) -> list[str]:
    """They share the tokens, and what a short one does not need goes to the rest."""
    clipped = list(texts)
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: count_tokens(texts[index]))):
        clipped[index] = clip(texts[index], tokens // (len(texts) - done))
        tokens -= count_tokens(clipped[index])
    return clipped


def passages_of(
    history: Sequence[Exchange],
    question: Question,
    visible: Callable[[StoredPicture], bool],
    caller: str | None,
) -> list[Passage]:
    """`caller` is the model, if it is offered tools. It gets its own calls back, and any others as text."""
    cuts = {number: tokens for asked in (*history, question) for number, tokens in asked.cuts.items()}
    passages: list[Passage] = []

    def add_prompt(asked: Question) -> int:
        number = prompt_number(asked.place.turn)
        images = () if asked.unseen else asked.images
        passages.append(Passage(number, number, "prompt", asked.told, images, asked.results))
        return number

    for exchange in history:
        if summary := exchange.summary:
            passages[:] = [
                *(passage for passage in passages if passage.last < summary.first),
                Passage(summary.first, summary.last, "summary", summary.text),
                *(passage for passage in passages if passage.first > summary.last),
            ]
        else:
            number, reply = add_prompt(exchange) + 1, exchange.reply
            text = reply.full_text.strip()
            original = reply if text and reply.native and reply.model == caller else None
            # Some providers refuse an empty message.
            passages.append(Passage(number, number, "reply", text or "(no reply)", original=original))
    add_prompt(question)
    seen = (p.without([image for image in p.images if not visible(image)], "any more") for p in passages)
    return [p.cut(cuts[p.first]) if p.kind == "prompt" and p.first in cuts else p for p in seen]


def messages_of(system: str, passages: Iterable[Passage], picture_store: PictureStore) -> list[Message]:
    """A summary joins the prompts next to it, as some servers insist that the two sides take turns."""
    messages = [Message(role="system", content=system)]
    for is_reply, group in groupby(passages, lambda passage: passage.kind == "reply"):
        first, *rest = group
        if is_reply:  # two never meet, as a summary stands for any prompt between them
            plain = Message(role="assistant", content=first.text)
            messages.append(handed_back(first.original) if first.original else plain)
            continue
        if calls := messages[-1].get("tool_calls"):
            for call, result in zip(calls, chain(first.results, repeat(_ELSEWHERE)), strict=False):
                messages.append(Message(role="tool", tool_call_id=call["id"], content=result))
            first = replace(first, results=())
        text = "\n\n".join(filter(None, (passage.full_text for passage in (first, *rest))))
        images: list[Piece] = [
            {"type": "image_url", "image_url": {"url": picture_store.url(image)}}
            for passage in (first, *rest)
            for image in passage.images
        ]
        if images:  # few providers take one in a result
            pieces = [{"type": "text", "text": text or "[what you looked at]"}, *images]
            messages.append(Message(role="user", content=pieces))
        elif text or not calls:
            messages.append(Message(role="user", content=text))
    return messages
