"""Value stock first in, first out from a workbook kept by hand.

The catches:

1. A few lines are counted and priced by the case, and two receipts were keyed late, out of date order.
2. Cancelled lines are struck through, not deleted, and their notes follow no pattern.
3. A price's currency is the sign that its cell shows, which is part of the number format and not of the
   value. It is nearly always the supplier's default currency, but a few purchases were made in another.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import NamedTuple

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import Cell

CUT_OFF = date(2025, 6, 30)
# The dollar comes last because Excel writes other signs with one too, as in "[$€-2]".
SIGNS = {"£": "GBP", "€": "EUR", "$": "USD"}

Row = dict[str, Cell]


class Lot(NamedTuple):
    received: date
    pieces: int
    cost: Decimal


def is_struck(cell: Cell) -> bool:
    return bool(cell.font.strike)


def read_rows(book: Workbook, sheet: str) -> Iterator[Row]:
    """Yield the rows that are neither blank nor struck through."""
    header, *body = book[sheet].iter_rows()
    for cells in body:
        if cells[0].value is not None and not is_struck(cells[0]):
            yield {title.value: cell for title, cell in zip(header, cells, strict=True)}


def movements(book: Workbook, sheet: str) -> Iterator[Row]:
    return (row for row in read_rows(book, sheet) if row["Date"].value.date() <= CUT_OFF)


def pieces_moved(row: Row, case_sizes: dict[str, int]) -> int:
    size = {"each": 1, "case": case_sizes[row["SKU"].value]}[row["Unit"].value.lower()]
    return int(row["Quantity"].value) * size


def currency_of(receipt: Row) -> str:
    return next(code for sign, code in SIGNS.items() if sign in receipt["Price per unit"].number_format)


def in_pounds(price: Cell, currency: str, day: date, rates: dict[date, Row]) -> Decimal:
    rate = 1 if currency == "GBP" else rates[day.replace(day=1)][f"GBP per {currency}"].value
    return Decimal(str(price.value)) * Decimal(str(rate))


def value_left(lots: list[Lot], issued: int) -> Decimal:
    value = Decimal(0)
    for lot in sorted(lots, key=lambda lot: lot.received):
        used = min(issued, lot.pieces)
        issued -= used
        value += lot.cost * (lot.pieces - used) / lot.pieces
    return value.quantize(Decimal("0.01"), ROUND_HALF_UP)


def main() -> None:
    book = load_workbook("stock.xlsx", data_only=True)
    case_sizes = {row["SKU"].value: row["Case size"].value for row in read_rows(book, "Items")}
    rates = {row["Month"].value.date(): row for row in read_rows(book, "Rates")}

    lots: defaultdict[str, list[Lot]] = defaultdict(list)
    for row in movements(book, "Receipts"):
        day = row["Date"].value.date()
        cost = row["Quantity"].value * in_pounds(row["Price per unit"], currency_of(row), day, rates)
        lots[row["SKU"].value].append(Lot(day, pieces_moved(row, case_sizes), cost))
    issued: Counter[str] = Counter()
    for row in movements(book, "Issues"):
        issued[row["SKU"].value] += pieces_moved(row, case_sizes)

    with Path("valuation.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["sku", "quantity", "value_gbp"])
        for sku in case_sizes:
            quantity = sum(lot.pieces for lot in lots[sku]) - issued[sku]
            writer.writerow([sku, quantity, value_left(lots[sku], issued[sku])])


if __name__ == "__main__":
    main()
