import importlib.util
import json
import re
import sys
from datetime import date
from pathlib import Path

import pytest

EXPECTED = json.loads((Path(__file__).parent / "expected.json").read_text(encoding="utf-8"))


def with_dates(value):
    if isinstance(value, list):
        return [with_dates(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return date.fromisoformat(value)
    return value


@pytest.fixture
def billing(monkeypatch):
    spec = importlib.util.spec_from_file_location("billing", "billing.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "billing", module)
    spec.loader.exec_module(module)
    return module


def test_keeps_the_constants(billing):
    assert {name: getattr(billing, name) for name in EXPECTED["constants"]} == EXPECTED["constants"]


@pytest.mark.parametrize("function", EXPECTED["calls"])
def test_does_what_the_docstring_says(billing, function):
    for call in EXPECTED["calls"][function]:
        wanted = with_dates(call["returns"])
        if function == "current_period":
            wanted = tuple(wanted)
        result = getattr(billing, function)(*with_dates(call["args"]))
        assert result == wanted, call["args"]
        assert isinstance(result, type(wanted))
