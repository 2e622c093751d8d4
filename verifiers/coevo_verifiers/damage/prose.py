"""Plain text, and the text between the tags of HTML or XML."""

import re

from coevo_verifiers.damage.document import Document, Field, Row, Table, newline_of, type_of
from coevo_verifiers.kinds import without_markup

_WORD = re.compile(r"(?:(?<![\w-])-(?=\d))?\w+(?:(?:[.:/-]|(?<=\d),(?=\d))\w+)*")


def read(text: str) -> Document:
    rows, fields = _lines(text)
    return Document(text, fields, [Table("lines", rows, newline_of(text))])


def read_markup(text: str) -> Document:
    """Lines stay where they are, since a tag needs its partner."""
    return Document(text, _lines(without_markup(text))[1])


def _lines(text: str) -> tuple[list[Row], list[Field]]:
    rows, fields = [], []
    for number, line in enumerate(re.finditer(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)", text), 1):
        if line[1].strip():
            rows.append(Row(f"line {number}", *line.span(1)))
        for word in _WORD.finditer(text, *line.span(1)):
            # Text has no columns. Values of one shape, such as dates or amounts, stand in for one.
            shape = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", word[0]))
            column, record = (shape, number) if "9" in shape else ("words", None)
            fields.append(
                Field(f"line {number}", column, type_of(word[0]), word[0], *word.span(), str, record)
            )
    return rows, fields
