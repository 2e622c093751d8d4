import csv
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def decisions(rows, column):
    return {row["message_id"]: row[column] for row in rows}


@pytest.fixture
def rows():
    return read_rows(Path("triage.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert list(rows[0]) == ["message_id", "queue", "priority", "order_id"]


def test_has_one_row_for_each_message(rows, expected):
    assert sorted(row["message_id"] for row in rows) == sorted(row["message_id"] for row in expected)


@pytest.mark.parametrize("column", ["queue", "priority", "order_id"])
def test_follows_the_policy(rows, expected, column):
    assert decisions(rows, column) == decisions(expected, column)
