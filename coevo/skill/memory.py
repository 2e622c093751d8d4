"""Short notes that outlive a run: a skill's memory, and the bank's lessons. Each is a Markdown list."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from coevo.files import File
from coevo.secret_detection import MASK, keys_in
from coevo_retrieval.words import words

MAX_NOTES = 20
MAX_NOTE = 400
"""In characters."""
_ALIKE = 0.85


def read(file: File | None) -> list[str]:
    lines = (re.sub(r"^[-*] ", "", line.strip()) for line in (file.text if file else "").splitlines())
    return [line for line in lines if line]


def one_line(note: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in note).split())


def written(notes: Iterable[str]) -> File:
    """A note takes the place of those that say nearly the same, since it may correct them. The oldest go."""
    kept: list[str] = []
    for note in filter(words, map(_cleaned, notes)):
        kept = [old for old in kept if SequenceMatcher(None, words(old), words(note)).ratio() < _ALIKE]
        kept.append(note)
    return File("".join(f"- {note}\n" for note in kept[-MAX_NOTES:]).encode())


def _cleaned(note: str) -> str:
    note = one_line(note)
    for key in [note[start:end] for start, end in keys_in(note)]:
        note = note.replace(key, MASK)
    return note[:MAX_NOTE].strip()
