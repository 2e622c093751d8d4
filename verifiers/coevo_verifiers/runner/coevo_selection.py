"""A pytest plug-in that leaves out retired tests, and those that do not apply to a run."""

from __future__ import annotations

import json

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outputs-only", action="store_true", help="leave out tests that run the skill")
    parser.addoption("--other-inputs", action="store_true", help="leave out tests marked this_instance")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "this_instance: holds for the task's own inputs, and no others")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    file = config.rootpath / "retired.json"
    retired = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}

    def applies(item: pytest.Item) -> bool:
        return not (
            item.nodeid in retired
            or item.nodeid.partition("[")[0] in retired
            or (config.getoption("outputs_only") and "run_skill" in getattr(item, "fixturenames", ()))
            or (config.getoption("other_inputs") and item.get_closest_marker("this_instance"))
        )

    items[:] = filter(applies, items)
