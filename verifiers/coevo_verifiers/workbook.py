"""The values in an Excel workbook."""

import io
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from coevo_verifiers.kinds import unpacked_size

MAX_UNPACKED_BYTES = 32 << 20


@dataclass(frozen=True)
class Sheet:
    title: str
    member: str
    """Its XML file in the archive."""
    cells: Mapping[tuple[int, int], Any]
    """By row and column, from 1. A formula gives its stored result or, if it has none, its text."""


def sheets(data: bytes) -> list[Sheet]:
    """Raises ValueError unless `data` is a workbook within the limit."""
    if unpacked_size(data) > MAX_UNPACKED_BYTES:
        raise ValueError(f"the workbook unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB")
    try:
        with warnings.catch_warnings(action="ignore"):
            written = list(_read(data, data_only=False))
            if not any(_is_formula(value) for sheet in written for value in sheet.cells.values()):
                return written
            results = list(_read(data, data_only=True))
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ValueError(f"not a workbook: {error}") from error
    return [Sheet(a.title, a.member, {**a.cells, **b.cells}) for a, b in zip(written, results, strict=True)]


def _read(data: bytes, data_only: bool) -> Iterator[Sheet]:
    from openpyxl import load_workbook  # slow to import, and few tasks need it

    book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers state a wrong size
        cells = {
            (row, column): getattr(value, "text", value)  # an array formula is an object
            for row, values in enumerate(sheet.iter_rows(values_only=True), 1)
            for column, value in enumerate(values, 1)
            if value is not None and value != ""
        }
        yield Sheet(sheet.title, sheet._worksheet_path, cells)


def _is_formula(value: object) -> bool:
    return (isinstance(value, str) and value.startswith("=")) or type(value).__name__.endswith("Formula")
