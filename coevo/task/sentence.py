"""Telling the words of a job from the mistyped path of a task."""

import difflib
import os
import unicodedata
from pathlib import Path

from coevo.errors import InputError
from coevo.task.documents import MARKDOWN, MAX_DOCUMENT_BYTES, as_instruction, read_document

_FEWEST_WORDS = 3


def words_of(task: str | os.PathLike[str]) -> str:
    """What is said of a job whose inputs are named apart: the text itself, or a Markdown file's."""
    text = os.fspath(task)
    if os.path.isdir(path := os.path.expanduser(text)):  # noqa: PTH111, PTH112 (these take any text)
        raise InputError(
            f"{text} is a folder. With --inputs, describe the job in quotes, or in a Markdown file."
        )
    if os.path.isfile(path):  # noqa: PTH113
        if Path(path).suffix.lower() not in MARKDOWN:
            raise InputError(f"{text}: with --inputs, a task is a sentence in quotes, or a Markdown file.")
        return as_instruction(read_document(Path(path)), Path(path))
    if not (isinstance(task, str) and reads_as_sentence(text)):
        raise InputError(
            f"{text!r} is no file, and looks more like a path than a sentence. "
            f"Mend the path, or give {_FEWEST_WORDS} words or more that do not begin with one."
        )
    if len(text) > MAX_DOCUMENT_BYTES // 2:
        raise InputError(
            f"The task is over {MAX_DOCUMENT_BYTES // 2:,} characters. Put any background in --docs."
        )
    return "\n".join(text.removeprefix("\ufeff").strip().splitlines())


def reads_as_sentence(text: str) -> bool:
    """It has several words, and neither begins like a path nor nearly names something that exists."""
    unspaced = sum(unicodedata.east_asian_width(letter) == "W" for letter in text)  # as in Chinese
    if len(text.split()) + unspaced // 2 < _FEWEST_WORDS or text.startswith(("/", "./", "../", "~/")):
        return False
    first = text.partition("/")[0] if text.endswith(MARKDOWN) and "/ " not in text else text
    return not difflib.get_close_matches(first, [path.name for path in Path().iterdir()], cutoff=0.85)
