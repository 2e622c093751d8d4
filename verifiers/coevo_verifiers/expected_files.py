"""Comparing an output with an expected file, however a person or a spreadsheet program saved that."""

import csv
import difflib
import io
import math
import re
import unicodedata
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from coevo_verifiers.file_types import file_type, printable
from coevo_verifiers.normal_form import DELIMITERS, csv_text, normal_text

Rows = list[list[str]]

MAX_DIFF_LINES = 40
_MAX_LINE = 200
_COMPARED_LINES = 1000  # difflib's time grows with the square of this
_CONTEXT = 2
_UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)
_STATED = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}%s)(%s\d+)?([eE][-+]?\d+)?%%?"
_DECIMAL_COMMA = re.compile(_NUMBER % (r"([. \xa0\u202f]\d{3})+", ","), re.ASCII)
_DECIMAL_POINT = re.compile(_NUMBER % (r"(,\d\d)*([,'\u2019 \xa0\u202f]\d{3})+", r"\."), re.ASCII)
_PLAIN = {
    _DECIMAL_COMMA: str.maketrans(",", ".", ". \xa0\u202f"),
    _DECIMAL_POINT: str.maketrans("", "", ",'\u2019 \xa0\u202f"),
}


def text_of(data: bytes) -> str | None:
    """What a file in UTF-8, UTF-16 with a byte-order mark, or Windows-1252 says. None if it is binary."""
    from charset_normalizer import from_bytes  # slow to import

    # A few short rows are too little to judge by how they read, so any valid Unicode comes first.
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    return None if text is None or "\0" in str(text) else str(text)


def readings(name: str, data: bytes) -> list[bytes]:
    """What a person may have meant by a file: itself, then each form with less of how it was saved."""
    kind = file_type(name, b"")
    if kind in ("xlsx", "binary") or (text := text_of(data)) is None:
        return [data]
    text, forms = re.sub(r"\r\n?", "\n", text), []
    for spelling in dict.fromkeys([text, unicodedata.normalize("NFC", text)]):
        forms.append(spelling)
        if kind in DELIMITERS:
            with suppress(csv.Error):
                forms += _cleaned(spelling, DELIMITERS[kind])
    return list(dict.fromkeys([data, *map(str.encode, forms)]))


def difference(name: str, expected: bytes, actual: bytes | None, as_saved: bool = False) -> str | None:
    """None if `actual` is like a reading of `expected`. Otherwise, how it differs from the nearest."""
    if actual is None:
        return f"{printable(name)} is missing."
    if expected == actual:
        return None
    if not as_saved and expected[:2] in _UTF_16 and actual[:2] in _UTF_16 and (text := text_of(actual)):
        actual = text.encode()
    found = []
    for form in [expected] if as_saved else readings(name, expected):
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
    return "\n".join([f"--- expected {label}", f"+++ actual {label}", *changed_lines(wanted, found)])


def _cleaned(text: str, usual: str) -> Iterator[str]:
    """With no empty rows or columns; then with the `usual` separator, plain numbers, and no padding.

    A task may ask for semicolons, decimal commas or aligned cells, so each step may be the one that is meant.
    """
    if stated := _STATED.match(text):
        text = text[stated.end() :]
    separator = stated[1] if stated else _separator(text, usual)
    for unpadded in (False, True):
        rows = _rows(text, separator, unpadded)
        used = {column for row in rows for column, cell in enumerate(row) if cell.strip()}
        rows = [[cell for column, cell in enumerate(row) if column in used] for row in rows]
        for table in (rows, *_with_plain_numbers(rows, separator)):
            yield csv_text(table, separator)
            yield csv_text(table, usual)


def _separator(text: str, usual: str) -> str:
    """The one that splits the most rows alike. csv.Sniffer takes decimal commas for separators."""

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _rows(text, separator) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    head, *body = text.strip().split("\n")
    if not re.search("[,;\t]", head):  # one column, or a title
        return ";" if all(map(_DECIMAL_COMMA.fullmatch, body)) else max(usual + ";\t,", key=fit)
    return max(";\t,", key=fit)


def _rows(text: str, separator: str, unpadded: bool = True) -> Rows:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=unpadded)
    return [list(map(str.strip, row)) if unpadded else row for row in rows if "".join(row).strip()]


def _with_plain_numbers(rows: Rows, separator: str) -> Iterator[Rows]:
    """A table has one decimal mark, so that 1,234 is never read both ways."""
    cells = [(at, cell) for row in rows for at, cell in enumerate(row)]
    commas, points = ({(at, cell) for at, cell in cells if style.fullmatch(cell)} for style in _PLAIN)
    decimals = {at for at, cell in commas if "," in cell}
    if decimals and separator != "," and (commas - points or commas == points):
        # In a column with no decimal comma, 1.234 may be a code, or over a thousand.
        style, choices = _DECIMAL_COMMA, [{(at, cell) for at, cell in commas if at in decimals}, commas]
    else:
        lists = {at for at, _ in commas - points}  # beside 1,2, a cell 100,200 is no number either
        style, choices = _DECIMAL_POINT, [{(at, cell) for at, cell in points if at not in lists}]
    for numbers in choices:
        plain = {(at, cell): cell.translate(_PLAIN[style]) for at, cell in numbers}
        yield [[plain.get((at, cell), cell) for at, cell in enumerate(row)] for row in rows]


def changed_lines(one: str, other: str, limit: int = MAX_DIFF_LINES) -> list[str]:
    """A unified diff of two texts in normal form, without its heading."""
    wanted, found = one.split("\n")[:-1], other.split("\n")[:-1]
    first = _shared(wanted, found)
    start = max(first - _CONTEXT, 0)
    tail = max(_shared(wanted[first:][::-1], found[first:][::-1]) - _CONTEXT, 0)
    parts = [lines[start : len(lines) - tail] for lines in (wanted, found)]
    a, b = (part[:_COMPARED_LINES] for part in parts)
    # A long line is shown from near where it first differs.
    column = _shared("".join(wanted[first : first + 1]), "".join(found[first : first + 1]))
    renumbered = partial(re.sub, r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start))
    diff = list(difflib.unified_diff(a, b, n=_CONTEXT, lineterm=""))[2:]
    lines = [renumbered(line) if line[0] == "@" else line[0] + _clipped(line[1:], column) for line in diff]
    if len(lines) > limit or [a, b] != parts:
        return [*lines[:limit], f"[cut short: in all, - has {len(wanted)} lines and + has {len(found)}]"]
    return lines


def _clipped(line: str, column: int) -> str:
    start = max(min(column - _MAX_LINE // 2, len(line) - _MAX_LINE), 0)
    end = start + _MAX_LINE
    return "..." * (start > 0) + printable(line[start:end]) + "..." * (end < len(line))


def _shared(a: Sequence[object], b: Sequence[object]) -> int:
    """The length of their common beginning."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
