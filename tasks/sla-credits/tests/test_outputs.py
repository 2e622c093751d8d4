import json
from pathlib import Path

import pytest


@pytest.fixture
def report():
    return json.loads(Path("credits.json").read_text(encoding="utf-8-sig"))


@pytest.fixture
def expected():
    return json.loads((Path(__file__).parent / "expected.json").read_text(encoding="utf-8"))


def figures(report, field):
    return {customer: values[field] for customer, values in report.items()}


def test_covers_every_customer(report, expected):
    assert sorted(report) == sorted(expected)


@pytest.mark.parametrize("field", ["downtime_seconds", "uptime_percent", "credit"])
def test_gives_the_figure(report, expected, field):
    assert figures(report, field) == pytest.approx(figures(expected, field), abs=1e-6)
