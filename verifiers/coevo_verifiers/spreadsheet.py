"""A table that a spreadsheet program saved as text, as a script would have written it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

Rows = list[list[str]]

_STATED = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
_LOCAL_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([. \xa0\u202f]\d{3})+)(,\d+)?([eE][-+]?\d+)?%?", re.ASCII)
_TO_POINT = str.maketrans(",", ".", ". \xa0\u202f")


def cleaned(text: str, usual: str) -> Iterator[str]:
    """With no empty rows or columns; then also with the `usual` separator; then also with decimal points.

    A task may ask for semicolons or decimal commas, so each step may be the one that is meant.
    """
    if stated := _STATED.match(text):
        text = text[stated.end() :]
    separator = stated[1] if stated else _separator(text, usual)
    rows = _rows(text, separator)
    used = {column for row in rows for column, cell in enumerate(row) if cell.strip()}
    rows = [[cell for column, cell in enumerate(row) if column in used] for row in rows]
    yield _written(rows, separator)
    yield _written(rows, usual)
    numbers = [(at, cell) for row in rows for at, cell in enumerate(row) if _LOCAL_NUMBER.fullmatch(cell)]
    if separator != "," and (decimals := {at for at, cell in numbers if "," in cell}):
        # In a column with no decimal comma, 1.234 may be a code, or over a thousand.
        yield from (
            _written(_with_points(rows, columns), usual) for columns in (decimals, set(range(len(used))))
        )


def _separator(text: str, usual: str) -> str:
    """The one that splits the most rows alike. csv.Sniffer takes decimal commas for separators."""

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _rows(text, separator) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    head, *body = text.strip().split("\n")
    if not re.search("[,;\t]", head):  # one column, or a title
        return ";" if all(map(_LOCAL_NUMBER.fullmatch, body)) else max(usual + ";\t,", key=fit)
    return max(";\t,", key=fit)


def _rows(text: str, separator: str) -> Rows:
    return [row for row in csv.reader(io.StringIO(text), delimiter=separator) if "".join(row).strip()]


def _with_points(rows: Rows, columns: set[int]) -> Rows:
    return [
        [
            cell.translate(_TO_POINT) if at in columns and _LOCAL_NUMBER.fullmatch(cell) else cell
            for at, cell in enumerate(row)
        ]
        for row in rows
    ]


def _written(rows: Rows, separator: str) -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()
