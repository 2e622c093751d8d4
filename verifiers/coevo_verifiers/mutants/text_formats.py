"""Finding the values and rows in plain text, HTML, XML, CSV, TSV, JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from functools import partial

from coevo_verifiers.file_types import NUMBER, without_markup
from coevo_verifiers.mutants.document import Document, Field, Row, Table, Type

_Cells = list[re.Match[str]]

_WORD = re.compile(r"(?:(?<![\w-])-(?=\d))?\w+(?:(?:[.:/-]|(?<=\d),(?=\d))\w+)*")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]|[^][{}\s,:\ufeff]+')


def read_plain(text: str) -> Document:
    rows, fields = [], []
    for number, line in enumerate(re.finditer(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)", text), 1):
        where = f"line {number}"
        if line[1].strip():
            rows.append(Row(where, *line.span(1)))
        for word in _WORD.finditer(text, *line.span(1)):
            # Text has no columns. Values of one shape, such as dates or amounts, stand in for one.
            shape = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", word[0]))
            column, record = (shape, number) if "9" in shape else ("words", None)
            fields.append(Field(where, column, _infer_type(word[0]), word[0], *word.span(), str, record))
    return Document(text, fields, [Table("lines", rows, _newline_of(text))])


def read_markup(text: str) -> Document:
    """Lines stay where they are, since a tag needs its partner."""
    return Document(text, read_plain(without_markup(text)).fields)


def read_delimited(text: str, delimiters: str) -> Document:
    delimiter = max(delimiters, key=text.partition("\n")[0].count)
    numbered = enumerate(_records(text, delimiter), 1)
    records = [(number, cells) for number, cells in numbered if cells[0][0].strip() or cells[1:]]
    names = list(map(_unquoted, records[0][1])) if records else []
    has_header = len(records) > 1 and any(_infer_type(name) != "number" for name in names)
    names, records = (names, records[1:]) if has_header else ([], records)
    spellings = [partial(_spell_cell, delimiter=delimiter, quoted=quoted) for quoted in (False, True)]
    fields = []
    for number, cells in records:
        for index, cell in enumerate(cells):
            name = names[index] if index < len(names) and names[index] else str(index + 1)
            if value := _unquoted(cell).strip():
                where, spell = f"row {number}, column {name}", spellings[cell[1] is not None]
                fields.append(Field(where, name, _infer_type(value), value, *cell.span(), spell, number))
    rows = [Row(f"row {number}", cells[0].start(), cells[-1].end()) for number, cells in records]
    return Document(text, fields, [Table("rows", rows, _newline_of(text))])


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


def _unquoted(cell: re.Match[str]) -> str:
    return cell[0] if cell[1] is None else cell[1].replace('""', '"')


def _spell_cell(value: str, delimiter: str, quoted: bool) -> str:
    is_plain = not quoted and {delimiter, '"', "\r", "\n"}.isdisjoint(value)
    return value if is_plain else '"' + value.replace('"', '""') + '"'


def read_json(text: str) -> Document:
    json.loads(text.removeprefix("\ufeff"))
    reader = _JsonReader(text)
    reader.value(next(reader.tokens), "$")
    return Document(text, reader.fields, reader.tables)


def read_json_lines(text: str) -> Document:
    reader, rows = _JsonReader(text), []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if line.strip():
            json.loads(line)
            where, first = f"line {number}", next(reader.tokens)
            rows.append(Row(where, first.start(), reader.value(first, f"{where}, $")))
    return Document(text, reader.fields, [Table("lines", rows, _newline_of(text)), *reader.tables])


class _JsonReader:
    """Finds the places of values in text that is known to be well-formed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _JSON_TOKEN.finditer(text)
        self.fields: list[Field] = []
        self.tables: list[Table] = []

    def value(self, token: re.Match[str], path: str, column: str = "$", parent: int | None = None) -> int:
        """Reads the value that starts with `token`, and gives its end."""
        word, span = token[0], token.span()
        if word in ("[", "{"):
            return self._container(token, path, column)
        if word.startswith('"'):
            self.fields.append(Field(path, column, "text", json.loads(word), *span, json.dumps, parent))
        elif word in ("true", "false") or NUMBER.fullmatch(word):
            self.fields.append(Field(path, column, _infer_type(word), word, *span, str, parent))
        return token.end()

    def _container(self, opening: re.Match[str], path: str, column: str) -> int:
        is_list, rows = opening[0] == "[", list[Row]()
        while (token := next(self.tokens))[0] not in ("]", "}"):
            if is_list:
                where, name, first = f"{path}[{len(rows)}]", column, token
            else:
                name, first = json.loads(token[0]), next(self.tokens)
                where = f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name)}]"
            rows.append(Row(where, token.start(), self.value(first, where, name, opening.start())))
        if len({row.where for row in rows}) < len(rows):
            raise ValueError("a key is repeated, so a change to its value might not show")
        if rows:
            separator = self.text[rows[0].end : rows[1].start] if len(rows) > 1 else ", "
            self.tables.append(Table(column if is_list else "keys", rows, separator, ordered=is_list))
        return token.end()


def _infer_type(value: str) -> Type:
    if NUMBER.fullmatch(value):
        return "number"
    return "boolean" if value.lower() in ("true", "false", "yes", "no") else "text"


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
