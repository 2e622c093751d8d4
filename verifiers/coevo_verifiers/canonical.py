"""Normal forms, in which two files that say the same thing are equal, and a diff of them."""

import csv
import difflib
import io
import json
import math
import re
import unicodedata
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

from coevo_verifiers import spreadsheet, workbook
from coevo_verifiers.kinds import NUMBER, decoded, encoded, kind_of, printable

MAX_DIFF_LINES = 40
_MAX_LINE = 200
_COMPARED_LINES = 1000  # difflib's time grows with the square of this
_CONTEXT = 2
_UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


def text_of(data: bytes) -> str | None:
    """What a file in UTF-8, UTF-16 with a byte-order mark, or Windows-1252 says. None if it is binary."""
    from charset_normalizer import from_bytes  # slow to import

    # A few short rows are too little to judge by how they read, so any valid Unicode comes first.
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    return None if text is None or "\0" in str(text) else str(text)


def canonical(name: str, data: bytes) -> bytes:
    """A malformed file is treated as plain text. Seals hash this form: a change needs a new `Seal.format`."""
    form = normal_text(name, data)
    return data if form is None else encoded(form)


def normal_text(name: str, data: bytes) -> str | None:
    """None for a binary file."""
    kind = kind_of(name, data)
    if kind == "binary":
        return None
    if kind == "xlsx":
        try:
            return "".join(line + "\n" for sheet in workbook.sheets(data) for line in _sheet(sheet))
        except ValueError:
            return None
    lines = re.split(r"\r\n?|\n", decoded(data).removeprefix("\ufeff"))
    text = "\n".join(line.rstrip(" " if kind == "tsv" else " \t") for line in lines).rstrip("\n")
    with suppress(ValueError, ArithmeticError, RecursionError, csv.Error):
        if kind == "json":
            text = _json(_parse(text), "\n")
        elif kind == "jsonl":
            text = "\n".join(_json(_parse(line)) for line in text.split("\n") if line)
        elif kind in _DELIMITERS:
            text = _table(text, _DELIMITERS[kind])
    return text and text + "\n"


def readings(name: str, data: bytes) -> list[bytes]:
    """What a person may have meant by a file: itself, then each form with less of how it was saved."""
    kind = kind_of(name, b"")
    if kind in ("xlsx", "binary") or (text := text_of(data)) is None:
        return [data]
    text, forms = re.sub(r"\r\n?", "\n", text), []
    for spelling in dict.fromkeys([text, unicodedata.normalize("NFC", text)]):
        forms.append(spelling)
        if kind in _DELIMITERS:
            with suppress(csv.Error):
                forms += spreadsheet.cleaned(spelling, _DELIMITERS[kind])
    return list(dict.fromkeys([data, *map(str.encode, forms)]))


def difference(name: str, expected: bytes, actual: bytes | None, as_saved: bool = False) -> str | None:
    """None if `actual` is like a reading of `expected`. Otherwise, how it differs from the nearest."""
    if actual is None:
        return f"{printable(name)} is missing."
    if expected == actual:
        return None
    if as_saved:
        return _difference(name, expected, actual)
    if expected.startswith(_UTF_16) and actual.startswith(_UTF_16) and (text := text_of(actual)):
        actual = text.encode()
    found = []
    for form in readings(name, expected):
        if (lines := _difference(name, form, actual)) is None:
            return None
        found.append(lines)
    return min(reversed(found), key=lambda lines: lines.count("\n") or math.inf)


def _difference(name: str, expected: bytes, actual: bytes) -> str | None:
    label = printable(name)
    wanted, found = normal_text(name, expected), normal_text(name, actual)
    if wanted is None:
        at = _shared(expected, actual)
        return f"{label} differs from byte {at} on: expected {len(expected)} bytes, found {len(actual)}."
    if found is None:
        return f"{label} cannot be read as the kind of file that was expected ({len(actual)} bytes)."
    if wanted == found:
        return None
    lines = _diff(wanted.split("\n")[:-1], found.split("\n")[:-1])
    return "\n".join([f"--- expected {label}", f"+++ actual {label}", *lines])


def _number(number: Decimal) -> str:
    number = number.normalize(_EXACT) if number else Decimal(0)
    return f"{number:f}" if abs(number.adjusted()) < 40 else f"{number:e}"


def _parse(text: str) -> object:
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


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


def _table(text: str, delimiter: str) -> str:
    rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
    return spreadsheet.written((map(_cell, row) for row in rows), delimiter).removesuffix("\n")


def _cell(text: str) -> str:
    text = text.rstrip(" \t")
    return _number(Decimal(text)) if NUMBER.fullmatch(text) else text


def _sheet(sheet: workbook.Sheet) -> Iterator[str]:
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


def _diff(wanted: list[str], found: list[str]) -> list[str]:
    first = _shared(wanted, found)
    start = max(first - _CONTEXT, 0)
    tail = max(_shared(wanted[first:][::-1], found[first:][::-1]) - _CONTEXT, 0)
    parts = [lines[start : len(lines) - tail] for lines in (wanted, found)]
    a, b = (part[:_COMPARED_LINES] for part in parts)
    # A long line is shown from near where it first differs.
    column = _shared("".join(wanted[first : first + 1]), "".join(found[first : first + 1]))
    lines = [
        re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        if line.startswith("@@")
        else line[0] + _clipped(line[1:], column)
        for line in list(difflib.unified_diff(a, b, n=_CONTEXT, lineterm=""))[2:]
    ]
    if len(lines) > MAX_DIFF_LINES or [a, b] != parts:
        rest = f"[cut short: in all, {len(wanted)} lines were expected and {len(found)} found]"
        return [*lines[:MAX_DIFF_LINES], rest]
    return lines


def _clipped(line: str, column: int) -> str:
    start = max(min(column - _MAX_LINE // 2, len(line) - _MAX_LINE), 0)
    end = start + _MAX_LINE
    return "..." * (start > 0) + printable(line[start:end]) + "..." * (end < len(line))


def _shared(a: Sequence[object], b: Sequence[object]) -> int:
    """The length of their common beginning."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
