"""Runs inside a sandbox: `python -I run_mutants.py PYTHON TOOLS TESTS PLAN RUNS FIRST SECONDS [OPTION...]`.

Imports pytest once, and forks for each mutation in PLAN from number FIRST on. It stops early when the
sandbox can no longer be made as good as fresh; the caller then goes on in another.

With `--collect-once`, it first forks a pytest that has collected the tests already, which is quicker.
That only ever shows that a mutant is caught: one that it lets through gets a whole run.
"""

from __future__ import annotations

import gc
import importlib
import inspect
import io
import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import tokenize
import traceback
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Mapping, NoReturn, Sequence

if TYPE_CHECKING:
    from coevo_verifiers.runner import run_pytest
    from coevo_verifiers.runner.sandbox_files import Files
else:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).parent))  # isolated mode leaves it out
    import run_pytest
    from sandbox_files import Files

COLLECT_ONCE = "--collect-once"
_SET_CHILD_SUBREAPER = 36
_MAX_LOG_BYTES = 16_000
_MAX_RUNS_BYTES = 4 << 20  # well within what can be read out of a sandbox


def serve(
    python: str, tools: str, tests: str, plan: str, runs: str, first: str, seconds: str, *options: str
) -> None:
    work = Path(runs).with_name("mutant")
    report = str(work / "report.json")
    collects_once, options = COLLECT_ONCE in options, tuple(o for o in options if o != COLLECT_ONCE)
    run_pytest.prepare(tools)
    _preload(tests, work)

    def forked() -> int:
        importlib.invalidate_caches()
        return run_pytest.run(tests, report, *options)

    def afresh() -> int:
        os.execvp(python, [python, "-I", run_pytest.__file__, tools, tests, report, *options])

    Path(runs).mkdir(parents=True, exist_ok=True)
    files = Files(Path(plan).parents[1], Path(runs))  # the root is not "/" without a sandbox
    reusable = _adopt_orphans()
    done = []
    unmutated = iter([forked])  # the first has this interpreter's hash seed, and each later one a new seed
    planned, caught = sorted(Path(plan).iterdir())[int(first) :], {}
    if collects_once and reusable:
        quick = _CollectedOnce(files, planned, Path(runs, "caught.json"), work, float(seconds))
        _supervise(
            lambda: quick.run(tests, report, options), Path(runs, "log"), float(seconds) * (len(planned) + 2)
        )
        if (found := quick.caught()) is None:
            return
        caught = found
    for file in planned:
        if file.name in caught:
            done.append((caught[file.name], "", "exit status 1"))
            _save(Path(runs), json.dumps(done))
            continue
        mutation = _read(file)
        work.mkdir()
        try:
            files.mutate(mutation)
        except OSError as error:
            status = f"the damage could not be done: {error}"
        else:
            status = _supervise(forked if mutation else next(unmutated, afresh), work / "log", float(seconds))
        done.append((_text(Path(report)), _text(work / "log", _MAX_LOG_BYTES), status))
        if _save(Path(runs), json.dumps(done)) > _MAX_RUNS_BYTES or not (reusable and files.undo()):
            return


def _read(file: Path) -> dict[str, bytes | None]:
    return dict(pickle.loads(file.read_bytes()))  # from the host


class _CollectedOnce:
    """A pytest plug-in. Tests are collected with the outputs absent, so that none holds their content."""

    def __init__(
        self, files: Files, planned: Sequence[Path], record: Path, work: Path, seconds: float
    ) -> None:
        self._files, self._planned, self._record = files, planned, record
        self._work, self._seconds = work, seconds
        self._mutated = {name for file in planned for name in _read(file)}

    def run(self, tests: str, report: str, options: Sequence[str]) -> int:
        os.environ["TMPDIR"] = tempfile.tempdir = str(self._work)
        self._work.mkdir()
        _adopt_orphans()
        self._files.mutate(dict.fromkeys(self._mutated))
        return run_pytest.run(tests, report, *options, "--tb=no", plugin=self)

    def pytest_runtestloop(self, session: Any) -> NoReturn:
        self._files.unmutate()
        gc.freeze()
        caught = {}
        if not session.testsfailed and self._statuses(self._try(session, {})) == {"passed"}:
            reports = {file.name: self._try(session, _read(file)) for file in self._planned}
            caught = {name: report for name, report in reports.items() if self._statuses(report) - {"passed"}}
        shutil.rmtree(self._work)
        if self._files.are_untouched():  # or one run may have failed for what another left
            self._record.write_text(json.dumps(caught))
        run_pytest.leave(0)

    def caught(self) -> dict[str, str] | None:
        """The report on each, for the process that forked this one. None if the sandbox is spent."""
        if not self._record.exists():
            return None
        self._files.refresh(self._mutated)
        return dict(json.loads(self._record.read_text()))

    def _try(self, session: Any, mutation: Mapping[str, bytes | None]) -> str:
        def run_tests() -> int:
            for item, following in zip_longest(session.items, session.items[1:]):
                session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                if session.shouldfail:
                    break
            sys.modules["coevo_plugin"].pytest_sessionfinish(session)
            return 0

        shutil.rmtree(self._work)
        self._work.mkdir()
        self._files.mutate(mutation)
        _supervise(run_tests, self._work / "log", self._seconds)
        self._files.unmutate()
        return _text(session.config.getoption("record"))

    @staticmethod
    def _statuses(report: str) -> set[str]:
        return {result["status"] for result in json.loads(report or "[]")}


def _preload(tests: str, work: Path) -> None:
    """Only the test tools: another library may start threads, or seed itself, as it is imported."""
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(work / ".hypothesis")
    if any("hypothesis" in _text(file) for file in Path(tests).rglob("*.py")):
        with suppress(ImportError):
            importlib.import_module("hypothesis.strategies")
    # To show a failure's source, each fork would fill the same two caches.
    inspect.getmodule(_preload.__code__)
    list(tokenize.generate_tokens(io.StringIO("pass").readline))
    gc.freeze()  # or each fork would copy every page as it collects


def _supervise(run: Callable[[], int], log: Path, seconds: float) -> str:
    if not (child := os.fork()):
        _be_child(run, log)
    before = signal.signal(signal.SIGALRM, lambda *_: _kill(child))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    status = os.waitpid(child, 0)[1]
    time_left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)
    _kill(child)
    _end_children()
    code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
    return f"exit status {code}" if time_left else "stopped at the time limit"


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _be_child(run: Callable[[], int], log: Path) -> NoReturn:
    code = 1
    try:
        os.setsid()
        with log.open("wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        code = run()
    except BaseException:  # noqa: BLE001 (a child must never return into the server's loop)
        traceback.print_exc()
    finally:
        run_pytest.leave(code)


def _adopt_orphans() -> bool:
    """Make processes that leave their session children of this one, so that just those can be ended."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError, AttributeError):
        return False


def _end_children() -> None:
    """Returns once this process has no descendant."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for status in Path("/proc").glob("[0-9]*"):
                with suppress(OSError, IndexError):
                    if int((status / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(status.name), signal.SIGKILL)
            time.sleep(0.001)


def _text(file: Path, max_bytes: int = sys.maxsize) -> str:
    with suppress(OSError), file.open("rb") as stream:
        if (left_out := file.stat().st_size - max_bytes) <= 0:
            return stream.read().decode(errors="replace")
        head, gap = stream.read(max_bytes // 2), f"\n[... {left_out} bytes left out ...]\n".encode()
        stream.seek(left_out, os.SEEK_CUR)
        return (head + gap + stream.read(max_bytes // 2)).decode(errors="replace")
    return ""


def _save(folder: Path, runs: str) -> int:
    """After each run, since the sandbox's own limits may end this process during the next."""
    folder.mkdir(parents=True, exist_ok=True)
    size = (folder / "partial").write_text(runs)
    (folder / "partial").replace(folder / "runs.json")
    return size


if __name__ == "__main__":
    serve(*sys.argv[1:])
    run_pytest.leave(0)
