"""Running a host process under time, memory and process limits."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import psutil

from coevo.sandbox.base import Completed, Limits
from coevo.sandbox.output import Output

_WATCH_EVERY_S = 0.05


def run_limited(
    arguments: Sequence[str],
    limits: Limits,
    *,
    env: Mapping[str, str],
    cwd: Path,
    stdin: IO[bytes] | None = None,
) -> Completed:
    """Memory and processes are watched from outside: rlimits count per process, and exempt root."""
    output = Output(limits.output_bytes)
    read_end, write_end = os.pipe()
    reader = threading.Thread(target=_read, args=(read_end, output), daemon=True)
    reader.start()
    with open(write_end, "wb") as pipe:
        process = subprocess.Popen(
            arguments,
            stdin=stdin or subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
    try:
        exceeded = _watch(process, reader, limits)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    reader.join(timeout=5)  # the pipe closes when the last process of the family is gone
    return Completed(process.returncode, str(output), exceeded)


def _read(descriptor: int, output: Output) -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        while chunk := pipe.read(1 << 16):
            output.add(chunk)


def _watch(
    process: subprocess.Popen[bytes], reader: threading.Thread, limits: Limits
) -> Literal["time", "memory", "process"] | None:
    deadline = time.monotonic() + limits.seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            reader.join(_WATCH_EVERY_S)  # wakes at once, where waiting on a process polls
            process.wait(0 if reader.is_alive() else _WATCH_EVERY_S)
            return None
        family = psutil.Process(process.pid).children(recursive=True)
        if len(family) > limits.processes:
            return "process"
        if sum(map(_memory, [psutil.Process(process.pid), *family])) > limits.memory_bytes:
            return "memory"
        if time.monotonic() > deadline:
            return "time"


def _memory(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
