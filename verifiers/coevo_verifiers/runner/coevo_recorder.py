"""A pytest plug-in that writes each test's result, without its source, to a JSON file."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import pytest

_results: dict[str, dict[str, Any]] = {}
_BASIS = re.compile(r"\bBasis:\s*(.*?)\s*(?:\n\s*\n|\Z)", re.DOTALL)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record", type=Path)


def pytest_configure() -> None:
    del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]  # tests may start a project's own pytest


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _record(report.nodeid, "skipped" if report.skipped else "uncollected", _message(report))


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        basis = _BASIS.search(getattr(getattr(item, "function", None), "__doc__", None) or "")
        _record(item.nodeid, "error", "the test did not run")
        _results[item.nodeid].update(
            basis=" ".join(basis[1].split()) if basis else "",
            runs_skill="run_skill" in getattr(item, "fixturenames", ()),
        )


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.skipped:
        _record(report.nodeid, "skipped", _message(report))
    elif report.failed:
        _record(report.nodeid, "failed" if report.when == "call" else "error", _message(report))
        _results[report.nodeid]["failing_input"] = getattr(report, "failing_input", "")
    elif report.when == "call" and _results[report.nodeid]["status"] == "error":
        _record(report.nodeid, "passed")


def pytest_sessionfinish(session: pytest.Session) -> None:
    file = session.config.getoption("record")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(list(_results.values())))


def _record(name: str, status: str, message: str = "") -> None:
    _results.setdefault(name, {}).update(name=name, status=status, message=message)


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if isinstance(report.longrepr, tuple):
        text = report.longrepr[-1]
    elif crash is not None:
        text = crash.message
    else:
        lines = report.longreprtext.splitlines()
        text = "\n".join(line[1:].strip() for line in lines if line.startswith("E "))
    text = str(text).partition("\nFalsifying example:")[0] if hasattr(report, "failing_input") else text
    return str(text)[:2000].encode(errors="replace").decode()
