"""Taking secrets and home paths out of text, before it is stored or sent."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coevo.logs.episodes import gap
from coevo.secret_detection import LONGEST, MASK, WORD_START, Span, secret_variables, secrets_in

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SLASH = r"(?:\\{0,4}/|\\{1,8})"
_HOME = re.compile(
    rf"""(?:{WORD_START}|(?<=\s-[A-Za-z]))
    (?: (?:[A-Za-z]:|/mnt/[a-z]|/[a-z]){_SLASH}[Uu]sers{_SLASH}(?:[\w.' -]{{1,40}}(?=[\\/])|[\w.-]*\w)
      | (?:/var|/export|/usr|/System/Volumes/Data)?\\?/(?:home|Users)\\?/[\w.@-]*\w
      | (?<=/)(?:[A-Z]-)?-(?:home|Users)-\w+ )  # as Claude Code names a project's folder""",
    re.VERBOSE,
)
_DISTINCTIVE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)\S{8,200}|\S{16,200}")
"""Such a secret is hidden wherever else it stands. A plain word, such as `postgres`, has other meanings."""


@dataclass(frozen=True)
class Excerpt:
    """The two ends of a text, with enough beyond them to know a secret that a cut would halve."""

    ends: str = ""
    length: int = 0

    @classmethod
    def of(cls, text: str, longest: int) -> Self:
        """No more than `longest` characters of it can be shown."""
        text, reach = _COLOURS.sub("", text).strip(), longest // 2 + LONGEST
        return cls(text if len(text) <= 2 * reach else f"{text[:reach]}\n{text[-reach:]}", len(text))


class Redactor:
    """For texts that belong together: a secret that is known in one is hidden in all."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._secrets = {text: list(secrets_in(text)) for text in set(texts)}
        values = {text[start:end] for text, spans in self._secrets.items() for start, end in spans}
        values |= {*secret_variables().values()}
        self._values = [value for value in values if _DISTINCTIVE.fullmatch(value)]
        # /root is the working folder of many a task, and names nobody.
        own = [re.escape(str(home)) + r"(?![\w-])" for home in [Path.home()] if len(home.parts) > 2]
        self._homes = [_HOME, *map(re.compile, own)]

    def whole(self, text: str) -> str:
        return self.shortened(Excerpt(text, len(text)), len(text))

    def shortened(self, excerpt: Excerpt, longest: int) -> str:
        text, marks, half = excerpt.ends, self._marks(excerpt.ends), longest // 2
        if excerpt.length <= longest:
            return _shown(text, marks, (0, len(text)))
        head, tail = _shown(text, marks, (0, half)), _shown(text, marks, (len(text) - half, len(text)))
        return head + gap(excerpt.length - 2 * half) + tail

    def _marks(self, text: str) -> list[tuple[Span, str]]:
        spans = list(self._secrets[text] if text in self._secrets else secrets_in(text))
        for value in (value for value in self._values if value in text):
            spans += (found.span() for found in re.finditer(re.escape(value), text))
        homes = [(found.span(), "~") for home in self._homes for found in home.finditer(text)]
        return sorted([*((span, MASK) for span in spans), *homes])


def redact(text: str) -> str:
    text = _COLOURS.sub("", text)  # grep colours a match, which may be part of a key
    return Redactor([text]).whole(text)


def _shown(text: str, marks: list[tuple[Span, str]], window: Span) -> str:
    parts: list[str] = []
    position, stop = window
    for (start, end), mask in marks:
        if end > position and start < stop:
            if start >= position or not parts:
                parts += [text[position:start], mask]
            position = end
    # A log may hold half of a surrogate pair, which no file or request can.
    return "".join([*parts, text[position:stop]]).encode(errors="replace").decode()
