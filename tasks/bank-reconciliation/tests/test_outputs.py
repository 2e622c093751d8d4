import json
from pathlib import Path

import pytest


@pytest.fixture
def report():
    return json.loads(Path("reconciliation.json").read_text(encoding="utf-8-sig"))


@pytest.fixture
def expected():
    return json.loads((Path(__file__).parent / "expected.json").read_text(encoding="utf-8"))


def in_pence(items):
    return sorted((item["date"], item["reference"], round(item["amount"] * 100)) for item in items)


def test_counts_each_bank_transaction_once(report, expected):
    assert report["bank_transactions"] == expected["bank_transactions"]


def test_gives_the_closing_balance(report, expected):
    assert report["closing_bank_balance"] == pytest.approx(expected["closing_bank_balance"], abs=0.004)


def test_lists_the_unbooked_transactions(report, expected):
    assert in_pence(report["unbooked"]) == in_pence(expected["unbooked"])


def test_lists_the_outstanding_entries(report, expected):
    assert sorted(report["outstanding"]) == sorted(expected["outstanding"])
