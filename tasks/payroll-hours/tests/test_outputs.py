import csv
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def week_of(row):
    return row["employee_id"], row["week_start"]


@pytest.fixture
def rows():
    return read_rows(Path("hours.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert list(rows[0]) == ["employee_id", "week_start", "regular_minutes", "overtime_minutes"]


def test_has_one_row_for_each_week_worked(rows, expected):
    assert sorted(map(week_of, rows)) == sorted(map(week_of, expected))


@pytest.mark.parametrize("column", ["regular_minutes", "overtime_minutes"])
def test_gives_the_minutes(rows, expected, column):
    minutes = {week_of(row): float(row[column]) for row in rows}
    assert minutes == {week_of(row): int(row[column]) for row in expected}
