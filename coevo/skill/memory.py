"""Short notes that outlive a run: a skill's memory, and the bank's lessons. Each is a Markdown list."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from coevo.files import File
from coevo.secrets import MASK, keys_in
from coevo_retrieval.words import words

MAX_NOTES = 20
MAX_NOTE = 400
"""In characters."""
_ALIKE = 0.85


def read(file: File | None) -> list[str]:
    lines = (re.sub(r"^[-*] ", "", line.strip()) for line in (file.text if file else "").splitlines())
    return [line for line in lines if line]


def written(notes: Sequence[str]) -> File:
    return File("".join(f"- {note}\n" for note in notes).encode())


def one_line(note: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in note).split())


def with_notes(notes: Sequence[str], new: Iterable[str]) -> list[str]:
    """A note takes the place of those that say nearly the same, since it may correct them. The oldest go."""
    kept = list(notes)
    for note in filter(words, (_without_keys(one_line(note))[:MAX_NOTE].strip() for note in new)):
        kept = [*(old for old in kept if not _alike(old, note)), note]
    return kept[-MAX_NOTES:]


def _without_keys(note: str) -> str:
    for key in [note[start:end] for start, end in keys_in(note)]:
        note = note.replace(key, MASK)
    return note


def _alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, words(one), words(other)).ratio() >= _ALIKE
