"""Mutants: damaged copies of outputs. A suite that passes one has a gap, unless that output is right too."""

import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from random import Random
from typing import Literal, get_args

from toolz import interleave

from coevo_verifiers.file_types import FileType, decoded, encoded, file_type, printable, unpacked_size
from coevo_verifiers.mutants import changes, office, python_source, text_formats
from coevo_verifiers.mutants.document import Document

MAX_READ_BYTES = 2 << 20
"""In all, smallest file first. Each of the rest is altered only near its beginning."""
CRUDE = ("remove", "empty", "truncate")
"""The kinds of mutant that merely opening a file may detect."""
HARMLESS = ("reorder", "typo")
"""The kinds that often leave an output right, so that a test to notice them would be contrived."""

Alteration = Literal["emptied", "removed", "numbers", "words", "rows", "repeated", "reversed", "halved"]
Mutation = dict[str, bytes | None]

_HEAD_BYTES = 16 << 10
_MAX_MUTANT_BYTES = 256 << 20
_LEAST_MUTANTS = 5
_MAX_DESCRIPTION = 400
_MAX_DUPLICATES = 50
_READERS: dict[FileType, Callable[[str], Document]] = {
    "json": text_formats.read_json,
    "jsonl": text_formats.read_json_lines,
    "csv": partial(text_formats.read_delimited, delimiters=",;\t"),
    "tsv": partial(text_formats.read_delimited, delimiters="\t"),
    "python": python_source.read,
    "markup": text_formats.read_markup,
    "text": text_formats.read_plain,
}
_MALFORMED = (ValueError, SyntaxError, RecursionError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Mutant:
    path: str
    kind: str
    description: str
    data: bytes | None
    """None if the file is removed."""

    @property
    def alters_content(self) -> bool:
        return self.kind not in CRUDE

    @property
    def may_be_harmless(self) -> bool:
        return self.kind in HARMLESS


def mutants(files: Mapping[str, bytes], limit: int = 24, seed: int = 0) -> list[Mutant]:
    """Up to `limit` different mutants, each with one change to one file. Large files get fewer."""
    limit = min(limit, max(_MAX_MUTANT_BYTES // max([1, *map(len, files.values())]), _LEAST_MUTANTS))
    random, documents = Random(seed), _documents(files)
    paths = sorted(changes.shuffled(sorted(files), random), key=lambda path: path not in documents)
    share = limit // max(len(paths), 1)
    streams = (_mutants(path, files[path], documents.get(path), share, random) for path in paths)
    return list(islice(interleave(streams), limit))


def gross_mutations(files: Mapping[str, bytes]) -> list[Mutation]:
    """Up to eight gross mutations, each to all the files that it fits. None leaves everything as it was."""
    mutations = list(_wholesale(files, get_args(Alteration)).values())
    return [mutation for index, mutation in enumerate(mutations) if mutation not in mutations[:index]]


def alterations(files: Mapping[str, bytes]) -> dict[Alteration, Mutation]:
    """Changes to inputs that call for other outputs, those that are likeliest to be valid first."""
    return _wholesale(files, ("numbers", "rows", "words", "halved", "emptied"))


def smaller(path: str, data: bytes) -> Iterator[bytes]:
    """An input with a half of its longest list dropped, then a quarter, and so on down to single rows."""
    document = _documents({path: data}).get(path)
    if not (document and (lists := [table for table in document.tables if table.ordered])):
        return
    table = max(lists, key=lambda table: len(table.rows))
    count = size = len(table.rows)
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, count, size):
            yield document.edited([document.arranged(table, [*range(start), *range(start + size, count)])])


def _wholesale(files: Mapping[str, bytes], kinds: Sequence[Alteration]) -> dict[Alteration, Mutation]:
    random, mutations = Random(0), defaultdict[str, Mutation](dict)
    mutations["removed"] = dict.fromkeys(files)
    mutations["emptied"] = {path: b"" for path, data in files.items() if data}
    mutations["halved"] = {path: _first_half(data) for path, data in files.items() if len(data.strip()) > 1}
    for path, document in _documents(files).items():
        unchanged = document.edited([])
        for kind, edits in changes.wholesale(document, random).items():
            if kind in kinds and edits and (data := document.edited(edits)) != unchanged:
                mutations[kind][path] = data
    return {kind: mutations[kind] for kind in kinds if mutations[kind]}


def _documents(files: Mapping[str, bytes]) -> dict[str, Document]:
    documents, room = {}, MAX_READ_BYTES
    for size, path in sorted((unpacked_size(data), path) for path, data in files.items()):
        with suppress(*_MALFORMED):
            if document := _document(path, files[path], whole=size <= room):
                documents[path] = document
        room -= size
    return documents


def _document(path: str, data: bytes, whole: bool) -> Document | None:
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        codec = "utf-16-le" if data.startswith(BOM_UTF16_LE) else "utf-16-be"
        inner = _document(path, data.decode(codec).encode(), whole)
        return inner and replace(inner, encode=lambda text: inner.encode(text).decode().encode(codec))
    kind = file_type(path, data)
    if kind == "binary":
        is_office = path.lower().endswith((".docx", ".pptx", ".odt"))
        return office.read_text(data) if whole and is_office else None
    if kind == "xlsx":
        return office.read_workbook(data) if whole else office.read_beginning(data, _HEAD_BYTES)
    end = len(data) if whole else data.rfind(b"\n", 0, _HEAD_BYTES) + 1 or _HEAD_BYTES
    try:
        document = _READERS[kind](decoded(data[:end]))
    except _MALFORMED:  # or cut short. Its words can still be changed where they stand
        document = replace(text_formats.read_plain(decoded(data[:end])), tables=())
    return replace(document, encode=lambda text: encoded(text) + data[end:])


def _mutants(path: str, data: bytes, parsed: Document | None, share: int, random: Random) -> Iterator[Mutant]:
    """`share` is about how many will be taken. Most suites catch a missing file, so that comes late."""
    altered = _altered(path, parsed, random) if parsed else iter(())
    first = list(islice(altered, max(share - 2, 3)))
    whole = [Mutant(path, "remove", "the file was removed", None)]
    if data.strip():
        whole.append(Mutant(path, "empty", "the file was emptied", b""))
    if not first and len(data.strip()) > 1:
        whole.append(Mutant(path, "truncate", "the file's second half was cut off", _first_half(data)))
    yield from first
    yield from changes.shuffled(whole, random)
    yield from altered


def _altered(path: str, document: Document, random: Random) -> Iterator[Mutant]:
    seen, duplicates = {b""}, 0
    for kind, description, edits in changes.single(document, random):
        if (data := document.edited(edits)) not in seen and data.strip():
            seen.add(data)
            yield Mutant(path, kind, printable(description[:_MAX_DESCRIPTION]), data)
        elif (duplicates := duplicates + 1) > _MAX_DUPLICATES:
            return


def _first_half(data: bytes) -> bytes:
    return data[: len(data.rstrip()) // 2]
