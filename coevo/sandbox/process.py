"""Running a host process under time, memory and process limits."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from coevo.sandbox.base import Completed, Exceeded, Limits, Output, Spec

_WATCH_EVERY_S = 0.05
_WATCH_AT_LEAST_EVERY_S = 0.5
_WATCH_SHARE = 0.02
_GRACE_S = 5
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


def run_limited(
    arguments: Sequence[str], spec: Spec, cwd: Path, stdin: IO[bytes] | None = None, fds: Sequence[int] = ()
) -> Completed:
    """Memory and processes are watched from outside: rlimits count per process, and exempt root."""
    output = Output(spec.limits.output_bytes, spec.secrets)
    process = subprocess.Popen(
        arguments,
        bufsize=0,
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=spec.env,
        cwd=cwd,
        pass_fds=fds,
        start_new_session=True,
    )
    try:
        (reader := threading.Thread(target=_read, args=(process.stdout, output), daemon=True)).start()
        exceeded = _watch(process, reader, spec.limits)
    finally:
        _end(process)
    reader.join(_GRACE_S)  # the pipe closes when the last process of the family is gone
    status = process.returncode
    return Completed(status if status >= 0 else 128 - status, str(output), exceeded)


def _end(process: subprocess.Popen[bytes]) -> None:
    """Waits for the family to die, since the host is about to read files that it could still change."""
    family = _family(process) if process.returncode is None else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.wait()
    deadline = time.monotonic() + _GRACE_S
    for member in family:
        with suppress(psutil.Error):
            while member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    with suppress(psutil.Error):
        head = psutil.Process(process.pid)
        return [head, *head.children(recursive=True)]
    return []


def _family_quickly(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """Unlike `_family`, this reads no other process of the host. It may miss one whose parent is ending."""
    if not _LISTS_CHILDREN:
        return _family(process)
    family, pending = [], [process.pid]
    while pending:
        with suppress(OSError, psutil.Error):
            family.append(psutil.Process(pid := pending.pop()))
            for thread in Path(f"/proc/{pid}/task").iterdir():
                with suppress(OSError):
                    pending += map(int, (thread / "children").read_bytes().split())
    return family


def _read(pipe: IO[bytes], output: Output) -> None:
    with pipe:
        while chunk := pipe.read(1 << 16):
            output.add(chunk)


def _watch(process: subprocess.Popen[bytes], reader: threading.Thread, limits: Limits) -> Exceeded | None:
    started, pause = time.monotonic(), _WATCH_EVERY_S
    while True:
        with suppress(subprocess.TimeoutExpired):
            reader.join(pause)  # wakes at once, where waiting on a process polls
            process.wait(0 if reader.is_alive() else _WATCH_EVERY_S)
            return None
        began, family = time.thread_time(), _family_quickly(process)
        # With many processes, watching them would crowd out the work.
        pause = min(max((time.thread_time() - began) / _WATCH_SHARE, _WATCH_EVERY_S), _WATCH_AT_LEAST_EVERY_S)
        if len(family) > limits.processes:
            return "process"
        # Resident sizes are cheap to read, but count a shared page once for each forked worker.
        if all(sum(map(measure, family)) > limits.memory_bytes for measure in (_resident, _proportional)):
            return "memory"
        if time.monotonic() - started > limits.seconds:
            return "time"


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _proportional(process: psutil.Process) -> int:
    with suppress(psutil.Error, AttributeError):  # only Linux has this measure
        return process.memory_full_info().pss
    return _resident(process)
