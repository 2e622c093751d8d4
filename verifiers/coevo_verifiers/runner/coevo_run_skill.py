"""The `run_skill` fixture. The host runs the skill in another sandbox, and sends back what it made."""

from __future__ import annotations

import base64
import json
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

MAX_EXAMPLES = 15
MAX_RUNS = 120
"""For one property, shrinking included."""
_SHOWN_BYTES = 600
_COPIED_BYTES = 100_000


class Outputs:
    """`outputs / path` is the file that the skill left at `path`."""

    def __init__(self, answer: Mapping[str, Any], inputs: Mapping[str, Path]) -> None:
        """The answer holds what the skill changed. The rest is among the `inputs`, by relative path."""
        self._workdir = answer["workdir"]
        self._folder = tempfile.mkdtemp()
        for path, content in answer["files"].items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(base64.b64decode(content))
        absent = {self / path for path in answer["absent"]}
        for name, source in inputs.items():
            copy = self / name
            if absent.isdisjoint([copy, *copy.parents]) and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                if source.stat().st_size > _COPIED_BYTES:
                    copy.symlink_to(source)
                else:
                    shutil.copy(source, copy)

    def __truediv__(self, path: str) -> Path:
        return Path(self._folder + os.path.normpath(Path(self._workdir, path)))

    def __fspath__(self) -> str:
        """The work folder as the skill left it, for tests that write `Path(outputs)`."""
        return str(self / ".")


class _SkillRunner:
    def __init__(self) -> None:
        self.address: str | None = None
        self.inputs: dict[str, Path] = {}
        self.start_test(0)

    def start_test(self, seconds: float) -> None:
        self.latest: dict[str, bytes | None] | None = None
        self._answers: dict[str, dict[str, Any]] = {}
        self._deadline = time.monotonic() + seconds

    def __repr__(self) -> str:
        return "run_skill"

    def __call__(self, inputs: Mapping[str, str | bytes | None]) -> Outputs:
        __tracebackhide__ = True
        files = {str(path): v.encode() if isinstance(v, str) else v for path, v in inputs.items()}
        request = json.dumps({p: v if v is None else base64.b64encode(v).decode() for p, v in files.items()})
        if request not in self._answers:
            self._keep_to_budget()
            self._answers[request] = self._ask(request)
        self.latest, answer = files, self._answers[request]
        if answer["failure"]:
            raise AssertionError(answer["failure"])
        return Outputs(answer, self.inputs)

    def _keep_to_budget(self) -> None:
        """Past the budget, new examples are discarded. Known ones still run, so a failure can be shown."""
        if self._answers and (len(self._answers) >= MAX_RUNS or time.monotonic() > self._deadline):
            import hypothesis

            if hypothesis.currently_in_test_context():
                hypothesis.reject()

    def _ask(self, request: str) -> dict[str, Any]:
        if self.address is None:
            return {"failure": "there is no skill to run in this sandbox"}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.path.realpath(self.address))
            connection.sendall(request.encode() + b"\n")
            with connection.makefile("rb") as stream:
                return dict(json.load(stream))


_runner = _SkillRunner()


@pytest.fixture(scope="session")
def run_skill() -> _SkillRunner:
    """`run_skill({path: content})` runs the skill on the task's inputs, with these changed."""
    return _runner


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--skill-socket")
    parser.addoption("--skill-seconds", type=float, default=0, help="for all properties together")


def pytest_configure(config: pytest.Config) -> None:
    _runner.address = config.getoption("skill_socket")
    if _runner.address:
        from hypothesis import HealthCheck, settings

        here = Path.cwd()
        for folder in (here, config.rootpath.parent / f"original{here}"):  # which has what the work changed
            files = filter(Path.is_file, folder.rglob("*")) if here != here.parent else ()
            _runner.inputs.update({str(file.relative_to(folder)): file for file in files})

        settings.register_profile(
            "coevo",
            max_examples=MAX_EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            print_blob=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        settings.load_profile("coevo")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if "run_skill" in getattr(item, "fixturenames", ()):
        users = sum("run_skill" in getattr(other, "fixturenames", ()) for other in item.session.items)
        _runner.start_test(item.config.getoption("skill_seconds") / users)
    _runner.latest = None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and _runner.latest and _runner.address:  # Hypothesis runs its smallest failure last
        shown = "\n".join(f"  {path}: {_excerpt(data)}" for path, data in list(_runner.latest.items())[:5])
        report.failing_input = shown
        report.sections.append(("The smallest input that fails", shown))


def _excerpt(data: bytes | None) -> str:
    if data is None:
        return "removed"
    more = f" and {len(data) - _SHOWN_BYTES} more bytes" if len(data) > _SHOWN_BYTES else ""
    return repr(data[:_SHOWN_BYTES].decode(errors="replace")) + more
