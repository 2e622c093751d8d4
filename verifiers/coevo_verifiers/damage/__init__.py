"""Damaged copies of outputs. A suite that passes one has a gap, unless that output is right too."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random

from coevo_verifiers.damage import changes, delimited, json_values, prose, python_source, spreadsheet
from coevo_verifiers.damage.document import Document
from coevo_verifiers.kinds import Kind, decoded, kind_of, printable, unpacked_size

MAX_READ_BYTES = 2 << 20
"""In all, smallest file first. The rest get only the damage that fits any file."""

_MAX_DESCRIPTION = 400
_MAX_DUPLICATES = 50
_READERS: dict[Kind, Callable[[str], Document]] = {
    "json": json_values.read,
    "jsonl": json_values.read_lines,
    "csv": partial(delimited.read, delimiters=",;\t"),
    "tsv": partial(delimited.read, delimiters="\t"),
    "python": python_source.read,
    "markup": prose.read_markup,
    "text": prose.read,
}
_MALFORMED = (ValueError, SyntaxError, RecursionError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Mutant:
    path: str
    kind: str
    description: str
    data: bytes | None
    """None if the file is removed."""
    alters_content: bool
    """False if the file is emptied, removed or cut short, which merely opening it may detect."""


def mutants(files: Mapping[str, bytes], limit: int = 24, seed: int = 0) -> list[Mutant]:
    """Up to `limit` different mutants, each with one change to one file."""
    random, documents = Random(seed), _documents(files)
    paths = sorted(changes.shuffled(sorted(files), random), key=lambda path: path not in documents)
    share = limit // max(len(paths), 1)
    streams = (_mutants(path, files[path], documents.get(path), share, random) for path in paths)
    return list(islice(changes.in_turn(streams), limit))


def upheavals(files: Mapping[str, bytes], rearrange: bool = True) -> list[dict[str, bytes | None]]:
    """Up to eight gross damages, each to all the files that it fits. None leaves everything as it was."""
    random, documents = Random(0), _documents(files)
    by_kind: dict[int, dict[str, bytes | None]] = {}
    for path, document in documents.items():
        unchanged = document.edited([])
        for kind, edits in enumerate(changes.wholesale(document, random, rearrange)):
            damage = by_kind.setdefault(kind, {})
            if edits and (data := document.edited(edits)) != unchanged:
                damage[path] = data
    damages: list[dict[str, bytes | None]] = [
        {path: b"" for path, data in files.items() if data},
        dict.fromkeys(files),
        *by_kind.values(),
        {path: _first_half(data) for path, data in files.items() if len(data.strip()) > 1},
    ]
    return [damage for index, damage in enumerate(damages) if damage and damage not in damages[:index]]


def _documents(files: Mapping[str, bytes]) -> dict[str, Document]:
    documents, room = {}, MAX_READ_BYTES
    for size, path in sorted((unpacked_size(data), path) for path, data in files.items()):
        kind = kind_of(path, files[path])
        if kind != "binary" and size <= room:
            room -= size
            with suppress(*_MALFORMED):
                data = files[path]
                documents[path] = spreadsheet.read(data) if kind == "xlsx" else _READERS[kind](decoded(data))
    return documents


def _mutants(
    path: str, data: bytes, document: Document | None, share: int, random: Random
) -> Iterator[Mutant]:
    """`share` is about how many will be taken. Most suites catch a missing file, so that comes late."""
    altered = _altered(path, document, random) if document else iter(())
    first = list(islice(altered, max(share - 2, 3)))
    whole = [Mutant(path, "remove", "the file was removed", None, False)]
    if data.strip():
        whole.append(Mutant(path, "empty", "the file was emptied", b"", False))
    if not first and len(data.strip()) > 1:
        whole.append(Mutant(path, "truncate", "the file's second half was cut off", _first_half(data), False))
    yield from first
    yield from changes.shuffled(whole, random)
    yield from altered


def _altered(path: str, document: Document, random: Random) -> Iterator[Mutant]:
    seen, duplicates = {b""}, 0
    for change in changes.single(document, random):
        if (data := document.edited(change.edits)) not in seen and data.strip():
            seen.add(data)
            yield Mutant(path, change.kind, printable(change.description[:_MAX_DESCRIPTION]), data, True)
        elif (duplicates := duplicates + 1) > _MAX_DUPLICATES:
            return


def _first_half(data: bytes) -> bytes:
    return data[: len(data.rstrip()) // 2]
