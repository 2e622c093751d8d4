"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator

from coevo_verifiers.damage.document import Document, Field, Row, Table, Type, newline_of
from coevo_verifiers.kinds import NUMBER

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]|[^][{}\s,:\ufeff]+')


def read(text: str) -> Document:
    json.loads(text.removeprefix("\ufeff"))
    reader = _Reader(text)
    reader.value(next(reader.tokens), "$", "$", None)
    return Document(text, reader.fields, reader.tables)


def read_lines(text: str) -> Document:
    reader, rows = _Reader(text), []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if line.strip():
            json.loads(line)
            first = next(reader.tokens)
            rows.append(
                Row(f"line {number}", first.start(), reader.value(first, f"line {number}, $", "$", None))
            )
    return Document(text, reader.fields, [Table("lines", rows, newline_of(text)), *reader.tables])


class _Reader:
    """Finds the places of values in text that is known to be well-formed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)
        self.fields: list[Field] = []
        self.tables: list[Table] = []

    def value(self, token: re.Match[str], path: str, column: str, parent: int | None) -> int:
        """Reads the value that starts with `token`, and gives its end."""
        word = token[0]
        if word in ("[", "{"):
            return self._container(token, path, column)
        if word.startswith('"'):
            self.fields.append(
                Field(path, column, "text", json.loads(word), *token.span(), json.dumps, parent)
            )
        elif word in ("true", "false") or NUMBER.fullmatch(word):
            type_: Type = "boolean" if word.isalpha() else "number"
            self.fields.append(Field(path, column, type_, word, *token.span(), str, parent))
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
