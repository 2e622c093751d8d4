import csv
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def reading_of(row):
    return row["room"], row["time"]


def values(rows, column):
    return {reading_of(row): float(row[column]) if row[column].strip() else None for row in rows}


@pytest.fixture
def rows():
    return read_rows(Path("readings.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert list(rows[0]) == ["room", "time", "temperature_c", "humidity_percent"]


def test_has_one_row_for_each_scheduled_reading(rows, expected):
    assert sorted(map(reading_of, rows)) == sorted(map(reading_of, expected))


@pytest.mark.parametrize("column", ["temperature_c", "humidity_percent"])
def test_gives_the_values(rows, expected, column):
    assert values(rows, column) == pytest.approx(values(expected, column), abs=1e-6)
