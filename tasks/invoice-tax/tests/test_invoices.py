import csv
from pathlib import Path


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_the_totals_are_right():
    assert rows(Path("invoices.csv")) == rows(Path(__file__).with_name("expected.csv"))
