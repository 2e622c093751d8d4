"""Office files. Their XML is edited in place: saving with openpyxl would lose formulas' results."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from xml.sax.saxutils import escape

from coevo_verifiers.file_types import NUMBER, decoded, encoded, unpacked_size
from coevo_verifiers.mutants.document import Document, Field, Row, Table, Type, type_of
from coevo_verifiers.mutants.text_formats import read_markup
from coevo_verifiers.normal_form import Sheet, sheets

_BETWEEN_PARTS = "\0"  # never in XML
_ROW = re.compile(r'<row\b[^>]*?\sr="(\d+)"[^>]*(?<!/)>.*?</row>', re.DOTALL)
_CELL = re.compile(r'<c\b[^>]*?\sr="([A-Z]+)\d+"[^>]*(?<!/)>(.*?)</c>', re.DOTALL)
_NUMBER_CELL = re.compile(r'<c r="([A-Z]+)(\d+)"(?: s="\d+"| t="n")*><v>([^<]+)</v>')
_OFFICE_TEXT = re.compile(r"word/document\.xml|ppt/slides/slide\d+\.xml|content\.xml")
_MAX_REPACKED_BYTES = 512 << 20


def read_text(data: bytes) -> Document:
    """The text of a Word or OpenDocument file, or of a presentation's slides."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = list(filter(_OFFICE_TEXT.fullmatch, archive.namelist()))
    document = read_markup(_BETWEEN_PARTS.join(decoded(archive.read(member)) for member in members))
    return replace(document, encode=partial(_packed, archive, members))


def read_workbook(data: bytes) -> Document:
    book, archive = sheets(data), zipfile.ZipFile(io.BytesIO(data))
    parts = [decoded(archive.read(sheet.member)) for sheet in book]
    text, start = _BETWEEN_PARTS.join(parts), 0
    fields, tables = list[Field](), []
    for sheet, part in zip(book, parts, strict=True):
        filled = {row for row, _ in sheet.cells}
        rows = [row for row in _ROW.finditer(text, start, start + len(part)) if int(row[1]) in filled]
        start += len(part) + 1
        fields += (field for row in rows[1:] or rows for field in _fields(sheet, row, int(rows[0][1])))
        # Rows can move only where none is empty, and no formula would then point at the wrong one.
        if rows[1:] and int(rows[-1][1]) - int(rows[0][1]) < len(rows) and not re.search(r"<f\b", part):
            spans = [Row(f"sheet {sheet.title}, row {row[1]}", *row.span()) for row in rows[1:]]
            tables.append(Table(sheet.title, spans, "", placed=partial(_renumbered, first=int(rows[1][1]))))
    return Document(text, fields, tables, partial(_packed, archive, [sheet.member for sheet in book]))


def read_beginning(data: bytes, size: int) -> Document:
    """Of a workbook that is too large to read: the numbers in the first rows of its largest sheet."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if unpacked_size(data) > _MAX_REPACKED_BYTES:
        raise ValueError("it is too large to pack again")
    member = max(archive.infolist(), key=lambda m: ("/worksheets/" in m.filename, m.file_size)).filename
    text = decoded(archive.read(member))
    cells = (cell for cell in _NUMBER_CELL.finditer(text, 0, size) if NUMBER.fullmatch(cell[3]))
    fields = [Field(f"cell {cell[1]}{cell[2]}", cell[1], "number", cell[3], *cell.span(3)) for cell in cells]
    return Document(text, fields, (), partial(_packed, archive, [member]))


def _fields(sheet: Sheet, row: re.Match[str], header: int) -> Iterator[Field]:
    from openpyxl.utils import column_index_from_string

    for cell in _CELL.finditer(row.string, *row.span()):
        index = column_index_from_string(cell[1])
        value = sheet.cells.get((int(row[1]), index))
        if (type_ := type_of(value)) is None or "<f" in cell[2]:
            continue
        column = f"{sheet.title}, {sheet.cells.get((header, index), cell[1])}"
        where = f"cell {cell[1]}{row[1]} (sheet {column})"
        spell = partial(_spell, opening=row.string[cell.start() : cell.start(2) - 1], type_=type_)
        yield Field(where, column, type_, str(value), *cell.span(), spell, row.start())


def _spell(value: str, opening: str, type_: Type) -> str:
    opening = re.sub(r'\st="\w+"', "", opening)
    if type_ == "text":
        return f'{opening} t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
    if type_ == "boolean":
        return f'{opening} t="b"><v>{int(value == "True")}</v></c>'
    return f"{opening}><v>{value}</v></c>"


def _renumbered(row: str, position: int, first: int) -> str:
    return re.sub(r'(<(?:row|c)\b[^>]*?\sr="[A-Z]*)\d+', rf"\g<1>{first + position}", row)


def _packed(archive: zipfile.ZipFile, members: list[str], text: str) -> bytes:
    parts = dict(zip(members, map(_resized, text.split(_BETWEEN_PARTS)), strict=True))
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as packed:
        for name in dict.fromkeys(archive.namelist()):
            data = encoded(parts[name]) if name in parts else archive.read(name)
            packed.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def _resized(sheet: str) -> str:
    """Some readers stop at the stated size, and would miss a row that was added."""
    last = re.findall(r'<row\b[^>]*?\sr="(\d+)"', sheet)[-1:]
    return re.sub(r'(<dimension ref="\w+:[A-Z]+)\d+', rf"\g<1>{last[0]}", sheet, count=1) if last else sheet
