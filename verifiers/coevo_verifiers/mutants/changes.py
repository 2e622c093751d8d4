"""The changes that can be made to a document: one at a time, or all of a kind at once."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_UP, Decimal, localcontext
from itertools import pairwise
from random import Random
from typing import TypeVar

from toolz import groupby, interleave

from coevo_verifiers.mutants.document import Document, Edit, Field, Table, Type

T = TypeVar("T")
Change = tuple[str, str, list[Edit]]
"""Its kind, its description and its edits."""

_TYPES: tuple[Type, ...] = ("number", "text", "boolean", "operator")
_MAX_CATEGORIES = 20
_MAX_QUOTED = 60
_WORDS_OF_PROSE = 5
_PAIRS = [("true", "false"), ("yes", "no"), ("<", "<="), (">", ">="), ("==", "!="), ("+", "-"), ("and", "or")]
_OPPOSITES = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "*": "+", "/": "*", "//": "*", "%": "//"}
OPERATORS = _OPPOSITES.keys() - {"true", "false", "yes", "no"}
_LEAST_FRACTIONAL_STEP = Decimal("0.25")
_TEXT_CHANGES: Sequence[tuple[str, Callable[[str], str]]] = (
    (r"(?<=\d{4}-\d\d-)\d\d", lambda day: f"{int(day) % 28 + 1:02}"),
    (r"(?<=\d:)[0-5]\d(?!:)", lambda sixtieths: f"{(int(sixtieths) + 17) % 60:02}"),
    (r"[1-9]", lambda digit: str(int(digit) - 1 or 2)),
    (r"0(?!\d)", lambda _: "7"),
    (r"[a-z](?![a-z])", lambda letter: "z" if letter == "x" else "x"),
    (r"[A-Z](?![A-Z])", lambda letter: "Z" if letter == "X" else "X"),
)


def single(document: Document, random: Random) -> Iterator[Change]:
    """Every change, in an order whose beginning is spread over kinds of change, and then over columns."""
    columns = groupby(lambda field: (field.type, field.column), document.fields).values()
    pairs = groupby(lambda pair: (pair[0].column, pair[1].column), _pairs(document.fields)).values()
    places = [(table, index) for table in document.tables for index in range(len(table.rows))]
    tables = groupby(lambda row: row[0].name, places).values()
    kinds: list[list[Iterator[Change]]] = [
        *([_values(column, random) for column in columns if column[0].type == type_] for type_ in _TYPES),
        [(_swap(*pair) for pair in shuffled(group, random)) for group in pairs],
        [(_copies(0, document, *row) for row in shuffled(rows, random)) for rows in tables],
        [(_copies(2, document, *row) for row in shuffled(rows, random) if row[0].ordered) for rows in tables],
    ]
    yield from interleave(interleave(shuffled(groups, random)) for groups in shuffled(kinds, random))


def wholesale(document: Document, random: Random) -> dict[str, list[Edit]]:
    """Numbers changed; other values changed; half the rows dropped; the rows repeated; or reversed."""
    edits = [(field.type, field.set_to(_wrong(field, (), random))) for field in document.fields]
    tables = [(table, range(len(table.rows))) for table in document.tables if table.rows]
    lists = [(table, rows) for table, rows in tables if table.ordered]
    return {
        "numbers": [edit for type_, edit in edits if type_ == "number"],
        "words": [edit for type_, edit in edits if type_ != "number"],
        "rows": [document.arranged(table, rows[1::2]) for table, rows in lists or tables],
        "repeated": [document.arranged(table, [*rows, *rows]) for table, rows in lists],
        "reversed": [document.arranged(table, rows[::-1]) for table, rows in lists],
    }


def shuffled(items: Sequence[T], random: Random) -> list[T]:
    return random.sample(items, len(items))


def _values(column: Sequence[Field], random: Random) -> Iterator[Change]:
    values = sorted({field.value for field in column})
    categories = values if len(values) < len(column) and len(values) <= _MAX_CATEGORIES else []
    for field in shuffled(column, random):
        new = _wrong(field, categories, random)
        description = f"{field.where}: {_quoted(field, field.value)} became {_quoted(field, new)}"
        is_prose = field.column == "words" or len(field.value.split()) >= _WORDS_OF_PROSE
        is_typo = field.type == "text" and is_prose and new not in categories
        yield "typo" if is_typo else field.type, description, [field.set_to(new)]


def _pairs(fields: Sequence[Field]) -> Iterator[tuple[Field, Field]]:
    """Neighbours of one type, since a number in a text's place would break the format."""
    for group in groupby(lambda field: (field.record, field.type), fields).values():
        if group[0].record is not None:
            meaning = Decimal if group[0].type == "number" else str.casefold
            yield from ((a, b) for a, b in pairwise(group) if meaning(a.value) != meaning(b.value))


def _swap(a: Field, b: Field) -> Change:
    description = f"{a.where} ({_quoted(a, a.value)}) was swapped with {b.where} ({_quoted(b, b.value)})"
    is_a_list = a.column == b.column and a.where != b.where
    return "reorder" if is_a_list else "swap", description, [a.set_to(b.value), b.set_to(a.value)]


def _copies(count: int, document: Document, table: Table, index: int) -> Change:
    """The table with no copy of one row, or with two."""
    row, order = table.rows[index], [*range(index), *[index] * count, *range(index + 1, len(table.rows))]
    text = " ".join(document.text[row.start : row.end].split())
    shown = row.where if text.startswith("<row") else f"{row.where} ({_short(text)})"
    kind, what = ("repeat", "appears twice") if count else ("drop", "was dropped")
    return kind, f"{shown} {what}", [document.arranged(table, order)]


def _quoted(field: Field, value: str) -> str:
    return value if field.type in ("number", "boolean") else f'"{_short(value)}"'


def _short(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "..."


def _wrong(field: Field, categories: Sequence[str], random: Random) -> str:
    """A value that passes a check of the format alone. `categories` are the column's, if they recur."""
    if field.type == "number":
        return _wrong_number(field.value, random)
    if field.type == "text":
        others = [other for other in categories if other.strip().lower() != field.value.strip().lower()]
        return random.choice(others) if others else _wrong_text(field.value)
    opposite = _OPPOSITES[field.value.lower()]
    if field.value.isupper():
        return opposite.upper()
    return opposite.title() if field.value.istitle() else opposite


def _wrong_number(text: str, random: Random) -> str:
    """Off by 30% or more, with the same sign and decimal places."""
    with localcontext(prec=400):
        old = Decimal(text)
        whole = text.lstrip("+-").isdigit()
        unit = Decimal(1).scaleb(0 if whole else min(int(old.as_tuple().exponent), -1))
        step = max(abs(old) * random.randint(30, 60) / 100, _LEAST_FRACTIONAL_STEP).quantize(unit, ROUND_UP)
        size = abs(old) - step if step < abs(old) and random.random() < 0.5 else abs(old) + step
        return f"{-size if old < 0 else size:f}"


def _wrong_text(text: str) -> str:
    for pattern, change in _TEXT_CHANGES:
        if found := re.search(pattern, text, re.ASCII):
            return text[: found.start()] + change(found[0]) + text[found.end() :]
    return text + "x"
