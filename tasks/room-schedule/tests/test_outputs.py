import csv
from pathlib import Path

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [row for row in csv.reader(file) if row]


@pytest.fixture
def rows():
    return read_rows(Path("schedule.csv"))


@pytest.fixture
def expected():
    return read_rows(Path(__file__).parent / "expected.csv")


def test_has_the_header(rows):
    assert rows[0] == ["date", "start", "end", "room", "title"]


def test_gives_the_times_and_rooms(rows, expected):
    assert sorted(row[:4] for row in rows[1:]) == sorted(row[:4] for row in expected[1:])


def test_gives_the_titles(rows, expected):
    assert sorted(rows[1:]) == sorted(expected[1:])


def test_sorts_the_rows(rows):
    keys = [(day, start, room) for day, start, _end, room, _title in rows[1:]]
    assert keys == sorted(keys)
