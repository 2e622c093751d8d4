import csv
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def rows():
    return read_rows(Path("charges.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert list(rows[0]) == ["parcel_id", "chargeable_kg", "charge"]


def test_has_one_row_for_each_parcel(rows, expected):
    assert sorted(row["parcel_id"] for row in rows) == sorted(row["parcel_id"] for row in expected)


@pytest.mark.parametrize("column", ["chargeable_kg", "charge"])
def test_gives_the_figure(rows, expected, column):
    figures = {row["parcel_id"]: float(row[column]) for row in rows}
    assert figures == pytest.approx({row["parcel_id"]: float(row[column]) for row in expected}, abs=1e-6)
