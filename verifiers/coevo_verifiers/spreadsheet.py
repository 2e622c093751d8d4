"""A table that a spreadsheet program saved as text, as a script would have written it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import starmap

Rows = list[list[str]]

_STATED = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}%s)(%s\d+)?([eE][-+]?\d+)?%%?"
_DECIMAL_COMMA = re.compile(_NUMBER % (r"([. \xa0\u202f]\d{3})+", ","), re.ASCII)
_DECIMAL_POINT = re.compile(_NUMBER % (r"(,\d\d)*([,'\u2019 \xa0\u202f]\d{3})+", r"\."), re.ASCII)
_PLAIN = {
    _DECIMAL_COMMA: str.maketrans(",", ".", ". \xa0\u202f"),
    _DECIMAL_POINT: str.maketrans("", "", ",'\u2019 \xa0\u202f"),
}


def cleaned(text: str, usual: str) -> Iterator[str]:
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
            yield written(table, separator)
            yield written(table, usual)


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
    cells = [(column, cell) for row in rows for column, cell in enumerate(row)]
    commas, points = ({(at, cell) for at, cell in cells if style.fullmatch(cell)} for style in _PLAIN)
    decimals = {column for column, cell in commas if "," in cell}
    every = {column for column, _ in cells}
    if decimals and separator != "," and (commas - points or commas == points):
        # In a column with no decimal comma, 1.234 may be a code, or over a thousand.
        yield _respelt(rows, _DECIMAL_COMMA, decimals)
        yield _respelt(rows, _DECIMAL_COMMA, every)
    else:  # and a column with a cell such as 1,5 holds no thousands
        yield _respelt(rows, _DECIMAL_POINT, every - {column for column, _ in commas - points})


def _respelt(rows: Rows, style: re.Pattern[str], columns: set[int]) -> Rows:
    def plain(column: int, cell: str) -> str:
        return cell.translate(_PLAIN[style]) if column in columns and style.fullmatch(cell) else cell

    return [list(starmap(plain, enumerate(row))) for row in rows]


def written(rows: Iterable[Iterable[str]], separator: str) -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()
