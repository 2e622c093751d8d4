"""The pytest plug-in: gives suites their fixtures, selects the tests that apply, and records the results."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import pytest

MAX_EXAMPLES = 15
MAX_RUNS = 120
"""For one property, shrinking included."""
_TRACEBACKS = 20
_SHOWN_BYTES = 600
_COPIED_BYTES = 100_000
_BASIS = re.compile(r"\bBasis:\s*(.*?)\s*(?:\n\s*\n|\Z)", re.DOTALL)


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
    """The host runs the skill in another sandbox, and sends back what it made."""

    def __init__(self) -> None:
        self.address: str | None = None
        self.stand_in: str | None = None
        self.inputs: dict[str, Path] = {}
        self.users = 0
        self.start_test(0)

    def start_test(self, seconds: float) -> None:
        self.latest: dict[str, bytes | None] = {}
        self._answers: dict[str, dict[str, Any]] = {}
        self._deadline = time.monotonic() + seconds

    def __repr__(self) -> str:
        return "run_skill"

    def __call__(self, inputs: Mapping[str, str | bytes | None]) -> Outputs:
        __tracebackhide__ = True
        files = {str(path): v.encode() if isinstance(v, str) else v for path, v in inputs.items()}
        request = json.dumps({p: v if v is None else base64.b64encode(v).decode() for p, v in files.items()})
        if request not in self._answers:
            self._answers[request] = self._ask(request)
        self.latest, answer = files, self._answers[request]
        if answer["failure"]:
            raise AssertionError(answer["failure"])
        return Outputs(answer, self.inputs)

    def _ask(self, request: str) -> dict[str, Any]:
        # Past the budget, new examples are discarded. Known ones still run, so a failure can be shown.
        if self._answers and (len(self._answers) >= MAX_RUNS or time.monotonic() > self._deadline):
            import hypothesis

            if hypothesis.currently_in_test_context():
                hypothesis.reject()
        if self.stand_in:
            return _run_in_a_copy(self.stand_in, json.loads(request))
        if self.address is None:
            return {"failure": "there is no skill to run in this sandbox"}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.path.realpath(self.address))
            connection.sendall(request.encode() + b"\n")
            with connection.makefile("rb") as stream:
                return dict(json.load(stream))


def _run_in_a_copy(command: str, inputs: Mapping[str, str | None]) -> dict[str, Any]:
    """Answers as the host does, so that the tester can try its tests on a solution of its own."""
    here = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(here, Path(folder, "work"))
        for name, content in inputs.items():
            (path := copy / os.path.relpath(name)).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if content is None else path.write_bytes(base64.b64decode(content))
        ran = subprocess.run(["bash", "-c", command], cwd=copy, capture_output=True, text=True, check=False)
        left = {str(here / path.relative_to(copy)): path for path in copy.rglob("*") if path.is_file()}
        files = {name: base64.b64encode(path.read_bytes()).decode() for name, path in left.items()}
    failure = f"the stand-in failed: {ran.stderr[-_SHOWN_BYTES:]}" if ran.returncode else None
    return {"failure": failure, "workdir": str(here), "files": files, "absent": [str(here)]}


_runner = _SkillRunner()
_results: dict[str, dict[str, Any]] = {}


@pytest.fixture(scope="session")
def run_skill() -> _SkillRunner:
    """`run_skill({path: content})` runs the skill on the task's inputs, with these changed."""
    return _runner


@pytest.fixture(scope="session")
def original(pytestconfig: pytest.Config) -> Callable[[str], Path]:
    """`original(path)` is the input at `path` as it was before the work was done."""
    root = pytestconfig.rootpath.parent  # not "/" where there is no sandbox

    def find(path: str) -> Path:
        kept = root / f"original{os.path.abspath(path)}"  # noqa: PTH100 (links must not be followed)
        return kept if kept.is_file() else Path(path)

    return find


@pytest.fixture(scope="session")
def reply(pytestconfig: pytest.Config) -> str:
    """What the agent said to the user at the end. Empty if it said nothing, or if a command did the work."""
    file = pytestconfig.rootpath.parent / "reply.md"
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record", type=Path)
    parser.addoption("--outputs-only", action="store_true", help="leave out tests that run the skill")
    parser.addoption("--other-inputs", action="store_true", help="leave out tests marked this_instance")
    parser.addoption("--skill-socket")
    parser.addoption("--stand-in", help="a command for run_skill to run, in a copy of the working folder")
    parser.addoption("--skill-seconds", type=float, default=30, help="for all properties together")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "this_instance: holds for the task's own inputs, and no others")
    del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]  # tests may start a project's own pytest
    _runner.address, _runner.stand_in = config.getoption("skill_socket"), config.getoption("stand_in")
    if _runner.address or _runner.stand_in:
        here = Path.cwd()
        for folder in (here, config.rootpath.parent / f"original{here}"):  # which has what the work changed
            files = filter(Path.is_file, folder.rglob("*")) if here != here.parent else ()
            _runner.inputs.update({str(file.relative_to(folder)): file for file in files})
        if any(b"hypothesis" in file.read_bytes() for file in config.rootpath.rglob("*.py")):
            _set_up_hypothesis()


def _set_up_hypothesis() -> None:
    from hypothesis import HealthCheck, settings

    repeatable = settings(max_examples=MAX_EXAMPLES, derandomize=True, deadline=None, database=None)
    brief = settings(repeatable, print_blob=False, report_multiple_bugs=False)
    settings.register_profile("coevo", brief, suppress_health_check=list(HealthCheck))
    settings.load_profile("coevo")


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _record(report.nodeid, "skipped" if report.skipped else "uncollected", _message(report))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    file = config.rootpath / "retired.json"
    retired = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    items[:] = [
        item
        for item in items
        if item.nodeid not in retired and item.nodeid.partition("[")[0] not in retired
        if not (config.getoption("outputs_only") and _runs_skill(item))
        if not (config.getoption("other_inputs") and item.get_closest_marker("this_instance"))
    ]


def pytest_collection_finish(session: pytest.Session) -> None:
    _runner.users = sum(map(_runs_skill, session.items))
    for item in session.items:
        stated = _BASIS.search(getattr(getattr(item, "function", None), "__doc__", None) or "")
        basis = " ".join(stated[1].split()) if stated else ""
        _record(item.nodeid, "error", "the test did not run", basis=basis, runs_skill=_runs_skill(item))


def pytest_runtest_setup(item: pytest.Item) -> None:
    if _runs_skill(item):
        _runner.start_test(item.config.getoption("skill_seconds") / _runner.users)
    _runner.latest = {}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Iterator[None]:
    """For each traceback pytest parses the test's whole file, and a log has room for only the first."""
    style = item.config.option.tbstyle
    if item.session.testsfailed >= _TRACEBACKS:
        item.config.option.tbstyle = "no"
    yield
    item.config.option.tbstyle = style


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.skipped:
        _record(report.nodeid, "skipped", _message(report))
    elif report.failed:
        # Hypothesis runs its smallest failure last.
        latest = list(_runner.latest.items())[:5] if _runner.address else []
        if shown := "\n".join(f"  {path}: {_excerpt(data)}" for path, data in latest):
            report.sections.append(("The smallest input that fails", shown))
        message = _message(report).partition("\nFalsifying example:")[0] if shown else _message(report)
        _record(report.nodeid, "failed" if report.when == "call" else "error", message, failing_input=shown)
    elif report.when == "call" and _results[report.nodeid]["status"] == "error":
        values = {name: value for name, value in report.user_properties if name in ("minimise", "maximise")}
        _record(
            report.nodeid, "passed", "", **{n: float(v) for n, v in values.items() if isinstance(v, Real)}
        )


def pytest_sessionfinish(session: pytest.Session) -> None:
    file = session.config.getoption("record")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(list(_results.values())))


def _runs_skill(item: pytest.Item) -> bool:
    return "run_skill" in getattr(item, "fixturenames", ())


def _record(name: str, status: str, message: str = "", **more: object) -> None:
    _results.setdefault(name, {}).update(name=name, status=status, message=message, **more)


def _message(report: Any) -> str:
    """Without the test's source."""
    if isinstance(report.longrepr, tuple):
        text = report.longrepr[-1]
    elif crash := getattr(report.longrepr, "reprcrash", None):
        text = crash.message
    else:
        lines = report.longreprtext.splitlines()
        text = "\n".join(line[1:].strip() for line in lines if line.startswith("E "))
    return str(text)[:2000].encode(errors="replace").decode()


def _excerpt(data: bytes | None) -> str:
    if data is None:
        return "removed"
    more = f" and {len(data) - _SHOWN_BYTES} more bytes" if len(data) > _SHOWN_BYTES else ""
    return repr(data[:_SHOWN_BYTES].decode(errors="replace")) + more
