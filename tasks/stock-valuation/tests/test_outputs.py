import csv
from decimal import Decimal
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def figures(rows, column):
    return {row["sku"]: Decimal(row[column]) for row in rows}


@pytest.fixture
def rows():
    return read_rows(Path("valuation.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert list(rows[0]) == ["sku", "quantity", "value_gbp"]


def test_has_one_row_for_each_item(rows, expected):
    assert sorted(row["sku"] for row in rows) == sorted(row["sku"] for row in expected)


@pytest.mark.parametrize("column", ["quantity", "value_gbp"])
def test_gives_the_figure(rows, expected, column):
    assert figures(rows, column) == figures(expected, column)
