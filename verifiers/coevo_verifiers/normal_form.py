"""Normal forms, in which two files that say the same thing are equal."""

import csv
import gzip
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import partial
from typing import Any, NamedTuple

from coevo_verifiers.file_types import NUMBER, decoded, encoded, file_type, unpacked_size

DELIMITERS = {"csv": ",", "tsv": "\t"}
_MAX_CONTENT_BYTES = 4 << 20  # a larger file is compared as it is
_MAX_WORKBOOK_BYTES = 32 << 20
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_parse = partial(json.loads, parse_float=Decimal, parse_int=Decimal)


class Sheet(NamedTuple):
    title: str
    member: str
    """Its XML file in the archive."""
    cells: Mapping[tuple[int, int], Any]
    """By row and column, from 1. A formula gives its stored result or, if it has none, its text."""


def canonical(name: str, data: bytes) -> bytes:
    """A malformed file is treated as plain text. Seals hash this form: a change needs a new `Seal.format`."""
    form = normal_text(name, data)
    return data if form is None else encoded(form)


def normal_text(name: str, data: bytes) -> str | None:
    """None for a binary file."""
    kind = file_type(name, data)
    if kind == "binary":
        return None
    if kind == "xlsx":
        try:
            return "".join(line + "\n" for sheet in sheets(data) for line in _sheet_lines(sheet))
        except ValueError:
            return None
    lines = re.split(r"\r\n?|\n", decoded(data).removeprefix("\ufeff"))
    text = "\n".join(line.rstrip(" " if kind == "tsv" else " \t") for line in lines).rstrip("\n")
    with suppress(ValueError, ArithmeticError, RecursionError, csv.Error):
        if kind == "json":
            text = _json(_parse(text), "\n")
        elif kind == "jsonl":
            text = "\n".join(_json(_parse(line)) for line in text.split("\n") if line)
        elif kind in DELIMITERS:
            text = csv_text(_table(text, DELIMITERS[kind]), DELIMITERS[kind]).removesuffix("\n")
    return text and text + "\n"


def content(name: str, data: bytes) -> bytes:
    """An archive counts as its members, without the dates that it and an Office document stamp on them."""
    if unpacked_size(data) > _MAX_CONTENT_BYTES:
        return data
    with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
        if data.startswith(b"\x1f\x8b"):
            return gzip.open(io.BytesIO(data)).read(_MAX_CONTENT_BYTES) + data[-8:]  # and its checksum
        if data.startswith(b"PK") and file_type(name, data) != "xlsx":
            archive = zipfile.ZipFile(io.BytesIO(data))
            members = sorted(member for member in archive.namelist() if not member.startswith("docProps/"))
            return b"\n".join(member.encode() + b"\n" + archive.read(member) for member in members)
    return canonical(name, data)


def differing(one: Mapping[str, bytes], other: Mapping[str, bytes]) -> list[str]:
    both = (name for name in one.keys() & other.keys() if one[name] != other[name])
    changed = (name for name in both if content(name, one[name]) != content(name, other[name]))
    return sorted([*changed, *one.keys() ^ other.keys()])


def csv_text(rows: Iterable[Iterable[str]], separator: str) -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def sheets(data: bytes) -> list[Sheet]:
    """Raises ValueError unless `data` is a workbook within the limit."""
    if unpacked_size(data) > _MAX_WORKBOOK_BYTES:
        raise ValueError(f"the workbook unpacks to over {_MAX_WORKBOOK_BYTES >> 20} MiB")
    try:
        with warnings.catch_warnings(action="ignore"):
            written = list(_read_sheets(data, data_only=False))
            if not any(_is_formula(value) for sheet in written for value in sheet.cells.values()):
                return written
            results = list(_read_sheets(data, data_only=True))
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ValueError(f"not a workbook: {error}") from error
    return [Sheet(a.title, a.member, {**a.cells, **b.cells}) for a, b in zip(written, results, strict=True)]


def _number(number: Decimal) -> str:
    number = number.normalize(_EXACT) if number else Decimal(0)
    return f"{number:f}" if abs(number.adjusted()) < 40 else f"{number:e}"


def _json(value: object, newline: str = "") -> str:
    """On one line, unless `newline` is given."""
    inner = newline and newline + "  "
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, dict) and value:
        ends, items = "{}", [f"{_json(key)}: {_json(value[key], inner)}" for key in sorted(value)]
    elif isinstance(value, list) and value:
        ends, items = "[]", [_json(item, inner) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    return ends[0] + inner + f",{inner or ' '}".join(items) + newline + ends[1]


def _table(text: str, delimiter: str) -> Iterator[list[str]]:
    for row in filter(None, csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)):
        cells = (cell.rstrip(" \t") for cell in row)
        yield [_number(Decimal(cell)) if NUMBER.fullmatch(cell) else cell for cell in cells]


def _sheet_lines(sheet: Sheet) -> Iterator[str]:
    yield f"sheet {_json(sheet.title)}"
    rows: dict[int, dict[int, str]] = {}
    for (row, column), value in sheet.cells.items():
        # Excel keeps 15 digits, and writers differ in what they put after those.
        number = type(value) in (int, float)
        rows.setdefault(row, {})[column] = _json(Decimal(f"{value:.15g}") if number else value)
    previous = 0
    for row, cells in sorted(rows.items()):
        if row > previous + 1:
            yield f"(empty rows: {row - previous - 1})"
        yield ",".join(cells.get(column, "") for column in range(1, max(cells) + 1))
        previous = row


def _read_sheets(data: bytes, data_only: bool) -> Iterator[Sheet]:
    from openpyxl import load_workbook  # slow to import, and few tasks need it

    book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers state a wrong size
        cells = {
            (row, column): getattr(value, "text", value)  # an array formula is an object
            for row, values in enumerate(sheet.iter_rows(values_only=True), 1)
            for column, value in enumerate(values, 1)
            if value is not None and value != ""
        }
        yield Sheet(sheet.title, sheet._worksheet_path, cells)


def _is_formula(value: object) -> bool:
    return (isinstance(value, str) and value.startswith("=")) or type(value).__name__.endswith("Formula")
