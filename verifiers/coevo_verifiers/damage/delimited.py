"""CSV and TSV."""

import re
from collections.abc import Iterator
from functools import partial

from coevo_verifiers.damage.document import Document, Field, Row, Table, newline_of, type_of

_Cells = list[re.Match[str]]


def read(text: str, delimiters: str) -> Document:
    delimiter = max(delimiters, key=text.partition("\n")[0].count)
    records = [
        (n, cells) for n, cells in enumerate(_records(text, delimiter), 1) if cells[0][0].strip() or cells[1:]
    ]
    names = list(map(_value, records[0][1])) if records else []
    if len(records) > 1 and any(type_of(name) != "number" for name in names):
        del records[0]
    else:
        names = []
    spellings = [partial(_spell, delimiter=delimiter, quoted=quoted) for quoted in (False, True)]
    fields = []
    for number, cells in records:
        for index, cell in enumerate(cells):
            name = names[index] if index < len(names) and names[index] else str(index + 1)
            if value := _value(cell).strip():
                where, spell = f"row {number}, column {name}", spellings[cell[1] is not None]
                fields.append(Field(where, name, type_of(value), value, *cell.span(), spell, number))
    rows = [Row(f"row {number}", cells[0].start(), cells[-1].end()) for number, cells in records]
    return Document(text, fields, [Table("rows", rows, newline_of(text))])


def _records(text: str, delimiter: str) -> Iterator[_Cells]:
    """The csv module does not say where a cell is, which an edit that leaves the rest alone must know."""
    cell = re.compile(rf'(?:"((?:[^"]|"")*+)"|(?!")[^{delimiter}\r\n]*)(?=({delimiter}|\r\n?|\n|\Z))')
    at = int(text.startswith("\ufeff"))
    cells: _Cells = []
    while at < len(text) or cells:
        if not (found := cell.match(text, at)):
            raise ValueError("a quotation mark is out of place")
        cells.append(found)
        at = found.end(2)
        if found[2] != delimiter:
            yield cells
            cells = []


def _value(cell: re.Match[str]) -> str:
    return cell[0] if cell[1] is None else cell[1].replace('""', '"')


def _spell(value: str, delimiter: str, quoted: bool) -> str:
    if quoted or not {delimiter, '"', "\r", "\n"}.isdisjoint(value):
        return '"' + value.replace('"', '""') + '"'
    return value
