import json
from pathlib import Path

import pytest


@pytest.fixture
def results():
    return json.loads(Path("results.json").read_text(encoding="utf-8-sig"))


@pytest.fixture
def expected():
    return json.loads((Path(__file__).parent / "expected.json").read_text(encoding="utf-8"))


def values(results, field):
    return {sample: result[field] for sample, result in results.items()}


def test_covers_every_sample(results, expected):
    assert sorted(results) == sorted(expected)


@pytest.mark.parametrize("field", ["status", "wells_used", "pg_per_ml"])
def test_gives_the_value(results, expected, field):
    assert values(results, field) == pytest.approx(values(expected, field), abs=1e-6)
