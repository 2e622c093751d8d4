"""The changes that can be made to a document: one at a time, or all of a kind at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from random import Random
from typing import TypeVar

from coevo_verifiers.damage.document import Document, Edit, Field, Row, Table, Type
from coevo_verifiers.damage.values import wrong

T = TypeVar("T")

_TYPES: tuple[Type, ...] = ("number", "text", "boolean", "operator")
_MAX_CATEGORIES = 20
_MAX_QUOTED = 60


@dataclass(frozen=True)
class Change:
    kind: str
    description: str
    edits: Sequence[Edit]


def single(document: Document, random: Random) -> Iterator[Change]:
    """Every change, in an order whose beginning is spread over kinds of damage, and then over columns."""
    columns = _grouped(document.fields, lambda field: (field.type, field.column))
    pairs = _grouped(_pairs(document.fields), lambda pair: (pair[0].column, pair[1].column))
    rows = [(table, index) for table in document.tables for index in range(len(table.rows))]
    tables = _grouped(rows, lambda row: row[0].name)
    kinds: list[list[Iterator[Change]]] = [
        *([_values(column, random) for column in columns if column[0].type == type_] for type_ in _TYPES),
        [(_swap(*pair) for pair in shuffled(group, random)) for group in pairs],
        [(_drop(document, *row) for row in shuffled(group, random)) for group in tables],
        [(_repeat(document, *row) for row in shuffled(group, random) if row[0].ordered) for group in tables],
    ]
    return in_turn(in_turn(shuffled(groups, random)) for groups in shuffled(kinds, random))


def wholesale(document: Document, random: Random, rearrange: bool) -> list[list[Edit]]:
    """Numbers changed; other values changed; half the rows dropped. If asked: rows repeated; reversed."""
    numbers: list[Edit] = []
    others: list[Edit] = []
    for field in document.fields:
        (numbers if field.type == "number" else others).append(field.set_to(wrong(field, (), random)))
    lists = [(table, range(len(table.rows))) for table in document.tables if table.ordered and table.rows]
    tables = lists or [(table, range(len(table.rows))) for table in document.tables if table.rows]
    dropped = [document.arranged(table, rows[1::2]) for table, rows in tables]
    if not rearrange:
        return [numbers, others, dropped]
    repeated = [document.arranged(table, [*rows, *rows]) for table, rows in lists]
    backwards = [document.arranged(table, rows[::-1]) for table, rows in lists]
    return [numbers, others, dropped, repeated, backwards]


def in_turn(streams: Iterable[Iterator[T]]) -> Iterator[T]:
    while streams:
        unfinished = []
        for stream in streams:
            if (item := next(stream, None)) is not None:
                yield item
                unfinished.append(stream)
        streams = unfinished


def shuffled(items: Sequence[T], random: Random) -> list[T]:
    return random.sample(items, len(items))


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _values(column: Sequence[Field], random: Random) -> Iterator[Change]:
    values = sorted({field.value for field in column})
    categories = values if len(values) < len(column) and len(values) <= _MAX_CATEGORIES else []
    for field in shuffled(column, random):
        new = wrong(field, categories, random)
        description = f"{field.where}: {_quoted(field, field.value)} became {_quoted(field, new)}"
        yield Change(field.type, description, [field.set_to(new)])


def _pairs(fields: Sequence[Field]) -> Iterator[tuple[Field, Field]]:
    """Neighbours of one type, since a number in a text's place would break the format."""
    for group in _grouped(fields, lambda field: (field.record, field.type)):
        if group[0].record is not None:
            meaning = Decimal if group[0].type == "number" else str.casefold
            yield from ((a, b) for a, b in pairwise(group) if meaning(a.value) != meaning(b.value))


def _swap(a: Field, b: Field) -> Change:
    description = f"{a.where} ({_quoted(a, a.value)}) was swapped with {b.where} ({_quoted(b, b.value)})"
    return Change("swap", description, [a.set_to(b.value), b.set_to(a.value)])


def _drop(document: Document, table: Table, index: int) -> Change:
    order = [other for other in range(len(table.rows)) if other != index]
    description = f"{_shown(document, table.rows[index])} was dropped"
    return Change("drop", description, [document.arranged(table, order)])


def _repeat(document: Document, table: Table, index: int) -> Change:
    order = sorted([*range(len(table.rows)), index])
    description = f"{_shown(document, table.rows[index])} appears twice"
    return Change("repeat", description, [document.arranged(table, order)])


def _shown(document: Document, row: Row) -> str:
    text = " ".join(document.text[row.start : row.end].split())
    return row.where if text.startswith("<row") else f"{row.where} ({_short(text)})"


def _quoted(field: Field, value: str) -> str:
    return value if field.type in ("number", "boolean") else f'"{_short(value)}"'


def _short(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "..."
