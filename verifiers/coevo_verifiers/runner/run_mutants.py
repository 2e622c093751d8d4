"""Runs inside a sandbox: `python -I run_mutants.py PYTHON TOOLS TESTS PLAN RUNS FIRST SECONDS [OPTION...]`.

Imports pytest once, and forks for each mutation in PLAN from number FIRST on. It stops early when the
sandbox can no longer be made as good as fresh; the caller then goes on in another.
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
import stat
import sys
import time
import tokenize
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Callable, Iterator, Mapping, NoReturn

if TYPE_CHECKING:
    from coevo_verifiers.runner import run_pytest
else:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).parent))  # isolated mode leaves it out
    import run_pytest

_KERNEL = ("/proc", "/sys", "/dev")
_SET_CHILD_SUBREAPER = 36
_MAX_LOG_BYTES = 16_000
_MAX_RUNS_BYTES = 4 << 20  # well within what can be read out of a sandbox


def serve(
    python: str, tools: str, tests: str, plan: str, runs: str, first: str, seconds: str, *options: str
) -> None:
    work = Path(runs).with_name("mutant")
    report = str(work / "report.json")
    run_pytest.prepare(tools)
    _preload(tests, work)

    def forked() -> int:
        importlib.invalidate_caches()
        return run_pytest.run(tests, report, *options)

    def afresh() -> int:
        os.execvp(python, [python, "-I", run_pytest.__file__, tools, tests, report, *options])

    Path(runs).mkdir(parents=True, exist_ok=True)
    files = _Files(Path(plan).parents[1], Path(runs))  # the root is not "/" without a sandbox
    reusable = _adopt_orphans()
    done = []
    unmutated = iter([forked])  # the first has this interpreter's hash seed, and each later one a new seed
    for file in sorted(Path(plan).iterdir())[int(first) :]:
        mutation = pickle.loads(file.read_bytes())  # from the host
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


class _Files:
    """The writable files below `root`, as they were at the start."""

    def __init__(self, root: Path, ignored: Path) -> None:
        self._root = root
        self._ignored = {*_KERNEL, str(ignored)}
        self._fingerprints = dict(self._scan())
        self._originals: dict[Path, tuple[bytes, os.stat_result]] = {}

    def mutate(self, contents: Mapping[str, bytes | None]) -> None:
        for name, data in contents.items():
            path = self._root / name.lstrip("/")
            path = path.parent.resolve() / path.name
            if self._root not in path.parents:
                raise OSError(f"{name} is behind a link that leaves the sandbox")
            status = path.lstat() if os.path.lexists(path) else None
            if status and stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                self._originals.setdefault(path, (path.read_bytes(), status))
            _replace(path, data, status)

    def undo(self) -> bool:
        """False if something was changed that cannot be put back, so that the sandbox is spent."""
        try:
            now = dict(self._scan())
            mutated = set(map(str, self._originals))
            if any(now.get(path) != old for path, old in self._fingerprints.items() if path not in mutated):
                return False
            for name in sorted(now.keys() - self._fingerprints.keys()):
                if stat.S_ISDIR(now[name][0]) and os.path.lexists(name):
                    shutil.rmtree(name)
                else:
                    Path(name).unlink(missing_ok=True)
            while self._originals:
                path, (data, status) = self._originals.popitem()
                _replace(path, data, status)
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
                self._fingerprints[str(path)] = _fingerprint(path.lstat())
        except (OSError, RecursionError):
            return False
        return True

    def _scan(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        pending = [str(self._root), str(self._root / "dev/shm")]
        while pending:
            folder = pending.pop()
            with suppress(FileNotFoundError, PermissionError):
                if os.statvfs(folder).f_flag & os.ST_RDONLY:
                    continue
                for entry in list(os.scandir(folder)):
                    if entry.path not in self._ignored:
                        yield entry.path, _fingerprint(entry.stat(follow_symlinks=False))
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)


def _fingerprint(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode, status.st_uid, status.st_gid)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _replace(path: Path, data: bytes | None, like: os.stat_result | None) -> None:
    path.unlink(missing_ok=True)
    if data is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if like and stat.S_ISREG(like.st_mode):
        if (like.st_uid, like.st_gid) != (os.getuid(), os.getgid()):
            os.chown(path, like.st_uid, like.st_gid)
        path.chmod(stat.S_IMODE(like.st_mode))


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
