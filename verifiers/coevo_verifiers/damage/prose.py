"""Plain text, and the text between the tags of HTML or XML."""

import io
import re
import zipfile
from dataclasses import replace
from functools import partial

from coevo_verifiers.damage.document import Document, Field, Row, Table, newline_of, type_of
from coevo_verifiers.damage.spreadsheet import packed
from coevo_verifiers.kinds import decoded, without_markup

_WORD = re.compile(r"(?:(?<![\w-])-(?=\d))?\w+(?:(?:[.:/-]|(?<=\d),(?=\d))\w+)*")
_OFFICE_TEXT = re.compile(r"word/document\.xml|ppt/slides/slide\d+\.xml|content\.xml")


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


def read_office(data: bytes) -> Document:
    """The text of a Word or OpenDocument file, or of a presentation's slides."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = list(filter(_OFFICE_TEXT.fullmatch, archive.namelist()))
    document = read_markup("\0".join(decoded(archive.read(member)) for member in members))
    return replace(document, encode=partial(packed, archive, members))
