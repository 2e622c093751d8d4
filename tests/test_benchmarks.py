"""The benchmarks take too long to run here, but must keep up with the code that they measure."""

from importlib import import_module
from pathlib import Path

import pytest

NAMES = sorted(file.stem for file in (Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_can_be_imported_and_gives_its_method(name):
    assert import_module(f"benchmarks.{name}").__doc__
