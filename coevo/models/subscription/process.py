"""One short run of a program, in an empty folder."""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from coevo.errors import UnavailableError
from coevo.models.budget import HaltedError
from coevo.models.subscription.request import ProgramError
from coevo.programs import Program

Event = dict[str, Any]

# Either program would prefer a key to its login, and run up a bill that no cap sees.
_WITHHELD = {"ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"}
_LOOK_EVERY_S = 0.05


@dataclass(frozen=True)
class Process:
    program: Program
    folder: Path
    """For the files that it is handed. It runs in an empty folder inside."""
    timeout: float
    halt: threading.Event

    def file(self, name: str, content: str | bytes) -> str:
        """Writes one, and gives its path."""
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
        return str(path)

    def printed(self, stream: Literal["stdout", "stderr"]) -> str:
        path = self.folder / stream
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    @contextmanager
    def events(self, command: Sequence[str], stdin: str, env: Mapping[str, str]) -> Iterator[Iterator[Event]]:
        """Its lines of JSON, as they come. It is killed when the block ends."""
        (cwd := self.folder / "empty").mkdir(exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
        with (
            Path(self.file("stdin", stdin)).open("rb") as given,
            (self.folder / "stdout").open("wb") as out,
            (self.folder / "stderr").open("wb") as err,
        ):
            try:
                child = subprocess.Popen(
                    command,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    cwd=cwd,
                    env={**inherited, **env},
                    process_group=0,
                )
            except OSError as error:
                raise UnavailableError(f"{self.program.path} could not be started: {error}") from error
        try:
            yield (json.loads(line) for line in self._lines(child) if line.strip())
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()

    def _lines(self, child: "subprocess.Popen[bytes]") -> Iterator[bytes]:
        deadline, rest = time.monotonic() + self.timeout, b""
        with (self.folder / "stdout").open("rb") as out:
            while True:
                has_ended = child.poll() is not None
                *lines, rest = (rest + out.read()).split(b"\n")
                yield from lines
                if has_ended:
                    yield rest
                    return
                if self.halt.wait(_LOOK_EVERY_S):
                    raise HaltedError
                if time.monotonic() > deadline:
                    raise ProgramError(408, f"It hung for {self.timeout:g} seconds (`model_timeout`).")


@contextmanager
def temporary_process(program: Program, timeout: float, halt: threading.Event) -> Iterator[Process]:
    """Output that cannot be read in the block means that the program has crashed or changed."""
    with TemporaryDirectory(prefix="coevo-") as folder:
        process = Process(program, Path(folder), timeout, halt)
        try:
            yield process
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            said = process.printed("stdout")[-300:] + process.printed("stderr")[-600:]
            raise UnavailableError(
                f"{program.label} gave no reply that coevo can read ({error!r}). It crashed, or its flags or "
                f"output format have changed. Try another version. It ended with: {said}"
            ) from error
