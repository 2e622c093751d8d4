"""A file that can be mutated: its text, and the places in it that hold values and rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from coevo_verifiers.file_types import NUMBER, encoded

Type = Literal["number", "text", "boolean", "operator"]
_TYPES: dict[type, Type] = {bool: "boolean", int: "number", float: "number", str: "text"}
Edit = tuple[int, int, str]
"""Where a span starts and ends, and its new text."""


class Field(NamedTuple):
    where: str
    column: str
    type: Type
    value: str
    start: int
    end: int
    spell: Callable[[str], str] = str
    """How the file writes a value of this type here."""
    record: Hashable = None
    """Fields of one record may be swapped."""

    def set_to(self, value: str) -> Edit:
        return self.start, self.end, self.spell(value)


class Row(NamedTuple):
    where: str
    start: int
    end: int


@dataclass(frozen=True)
class Table:
    name: str
    rows: Sequence[Row]
    separator: str
    ordered: bool = True
    """False where a repeated or moved row would say nothing new, as with the keys of an object."""
    placed: Callable[[str, int], str] = lambda text, _: text
    """A row's text at a given position."""


@dataclass(frozen=True)
class Document:
    text: str
    fields: Sequence[Field]
    tables: Sequence[Table] = ()
    encode: Callable[[str], bytes] = encoded

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """An edit that lies within an earlier one is left out."""
        parts, done = [], 0
        for start, end, text in sorted(edits):
            if start >= done:
                parts += [self.text[done:start], text]
                done = end
        return self.encode("".join([*parts, self.text[done:]]))

    def arranged(self, table: Table, order: Iterable[int]) -> Edit:
        """The table with just these rows. Each keeps what stood between it and the next."""
        rows, parts = table.rows, []
        for position, index in enumerate(order):
            row = rows[index]
            gap = self.text[row.end : rows[index + 1].start] if index + 1 < len(rows) else table.separator
            parts += [table.placed(self.text[row.start : row.end], position), gap]
        return rows[0].start, rows[-1].end, "".join(parts[:-1])


def type_of(value: object) -> Type | None:
    type_ = _TYPES.get(type(value))
    return None if type_ == "number" and not NUMBER.fullmatch(str(value)) else type_
