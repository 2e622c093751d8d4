import csv
import json
import os
from pathlib import Path

import psycopg
import pytest

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())


@pytest.mark.parametrize("table", ["customers", "orders", "subscriptions"])
def test_the_table_is_right(table):
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        rows = database.execute(f"SELECT * FROM {table} ORDER BY 1, 2").fetchall()
    assert json.loads(json.dumps(rows, default=str)) == EXPECTED[table]


def test_the_merges_are_listed():
    head, *rows = csv.reader(Path("merges.csv").read_text().splitlines())
    assert head == ["kept_id", "removed_id"]
    assert [list(map(int, row)) for row in rows] == EXPECTED["merges"]
