"""The JSON records of a log, in bounded memory: one a line, or one document."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zstandard
from pydantic_core import from_json

from coevo.errors import InputError, file_errors

Record = dict[str, Any]

LONGEST = 50_000_000
"""Of a line or a document, in characters."""
_PIECE = 1_000_000
_SIGN_OF_A_LOG = re.compile(r'"sessionId"|"ATIF-')


def read_records(file: Path) -> Iterator[Record | None]:
    """None stands for what is cut off, damaged or too long."""
    opener: Any = zstandard.open if file.suffix == ".zst" else open
    try:
        with file_errors(file), opener(file, "rt", encoding="utf-8-sig", errors="replace") as stream:
            first = next((line for line in _lines(stream) if line.strip()), "")
            is_partial = ".json" in file.suffixes and first.startswith("{") and not _parsed(first)
            if first.strip() == "{" or is_partial:
                yield from _document(first + stream.read(_PIECE), stream, file)
            else:
                yield _parsed(first)
                yield from (_parsed(line) for line in _lines(stream) if not line.isspace())
    except zstandard.ZstdError:
        yield None


def text_of(content: Any) -> str:
    """The words of a message or a result, which every format gives as text or as a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text"))
    return "" if content is None else str(content)


def _lines(stream: IO[str]) -> Iterator[str]:
    while line := stream.readline(LONGEST):
        if len(line) == LONGEST and not line.endswith("\n"):
            line = line[:_PIECE]
            while (rest := stream.readline(_PIECE)) and not rest.endswith("\n"):
                pass
        yield line


def _document(text: str, stream: IO[str], file: Path) -> Iterator[Record | None]:
    if len(text) > _PIECE and not _SIGN_OF_A_LOG.search(text):
        return
    text += stream.read(LONGEST)
    if len(text) > LONGEST:
        raise InputError(
            f"{file}: over {LONGEST // 10**6} MB, the limit for a log that is one JSON document."
        )
    yield (whole := _parsed(text))
    if whole is None and _SIGN_OF_A_LOG.search(text):
        try:
            yield from_json(text, allow_partial=True)
        except ValueError as error:
            raise InputError(f"{file}: not valid JSON: {error}.") from error


def _parsed(text: str) -> Record | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
