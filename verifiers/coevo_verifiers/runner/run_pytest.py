"""Runs inside a sandbox, on the image's Python: `python -I run_pytest.py TOOLS TESTS REPORT [OPTION...]`.

Isolated mode, an empty configuration and no plug-in discovery mean that nothing in the working
folder is imported or read unless a test asks for it.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, Callable

ORIGINALS = "/original"


def main(tools: str, tests: str, report: str, *options: str) -> int:
    sys.dont_write_bytecode = True
    sys.path[:0] = [tools, *filter(None, os.environ.get("PYTHONPATH", "").split(":"))]
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["CI"] = "true"  # Hypothesis then draws the same examples each time, with no deadline
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(Path(report).with_name(".hypothesis"))
    import pytest

    class Recorder:
        def __init__(self) -> None:
            self.results: dict[str, dict[str, str]] = {}

        def record(self, name: str, status: str, message: str = "") -> None:
            self.results[name] = {"name": name, "status": status, "message": message}

        def pytest_configure(self) -> None:
            del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]  # tests may start a project's own pytest

        def pytest_collectreport(self, report: Any) -> None:
            if not report.passed:
                self.record(report.nodeid, "skipped" if report.skipped else "uncollected", _message(report))

        def pytest_itemcollected(self, item: Any) -> None:
            self.record(item.nodeid, "error", "the test did not run")

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.skipped:
                self.record(report.nodeid, "skipped", _message(report))
            elif report.failed:
                self.record(report.nodeid, "failed" if report.when == "call" else "error", _message(report))
            elif report.when == "call" and self.results[report.nodeid]["status"] == "error":
                self.record(report.nodeid, "passed")

        @pytest.fixture(scope="session")
        def original(self) -> Callable[[str], Path]:
            """`original(path)` is the input at `path` as it was before the work was done."""

            def find(path: str) -> Path:
                kept = Path(ORIGINALS + os.path.abspath(path))  # noqa: PTH100 (links must not be followed)
                return kept if kept.is_file() else Path(path)

            return find

    recorder = Recorder()
    settings = ["-c", os.devnull, "--rootdir", tests, "--confcutdir", tests, "-p", "no:cacheprovider"]
    status = pytest.main([tests, *settings, "-q", "--tb=short", *options], plugins=[recorder])
    Path(report).parent.mkdir(parents=True, exist_ok=True)
    Path(report).write_text(json.dumps(list(recorder.results.values())))
    return int(status)


def _message(report: Any) -> str:
    """What failed, without the test's source."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if isinstance(report.longrepr, tuple):
        text = report.longrepr[-1]
    elif crash is not None:
        text = crash.message
    else:
        lines = report.longreprtext.splitlines()
        text = "\n".join(line[1:].strip() for line in lines if line.startswith("E "))
    return str(text)[:2000].encode(errors="replace").decode()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
