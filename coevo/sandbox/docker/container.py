"""A running container, which lives only while this process holds its input open."""

import json
import math
import os
import posixpath
import selectors
import shlex
import socket
import tarfile
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

from docker import APIClient
from docker.utils.socket import SocketError, frames_iter_no_tty, next_frame_header, read_exactly
from pydantic import AfterValidator, TypeAdapter

from coevo.disk import MIN_FREE_BYTES, disk_full, reports_no_space
from coevo.errors import UnavailableError
from coevo.files import MIB, Tree
from coevo.sandbox.base import (
    HOST_SOCKET,
    MAX_REQUEST_BYTES,
    MOUNTS,
    Answer,
    Completed,
    Output,
    Sandbox,
    ServiceSet,
    Spec,
)
from coevo.sandbox.docker.engine import engine_errors, hanging_up, remove
from coevo.sandbox.environment import ROOT, is_root
from coevo.sandbox.snapshot import Entry, Kind, TransferError

if TYPE_CHECKING:
    from coevo.sandbox.docker.image import DockerImage

# A command's processes are told from a service's by a limit that Linux no longer enforces, which they
# inherit and cannot lift. All are stopped while they are looked through, so that none can fork.
_MARK = "ulimit -x 999983"
_KILL_MARKED = """{
    kill -STOP -1
    for process in /proc/[0-9]*; do
        limits=; read -rd '' limits < $process/limits
        [[ $process != /proc/$$ && $limits =~ locks\\ +999983 ]] && kill -9 ${process#/proc/}
    done
    kill -CONT -1
} 2>/dev/null"""
_KILL_ALL = "kill -9 -1 2>/dev/null"

# Process 1 cannot be killed from inside and needs no new process to act, so it works even after a
# fork bomb. Each line of input makes it kill what commands left, and say how often the kernel has
# enforced the memory and the process limit (under either version of cgroups). The end of its input ends
# the container. A line that is not empty also asks for the disk's free blocks and their size. Before any
# input it says the time, and writes the /etc/hosts that the engine leaves empty where there is no network.
_INIT = """
exec 2>/dev/null; trap '' {1..16} {18..31}; cd /sys/fs/cgroup
[ -s /etc/hosts ] || printf '127.0.0.1 localhost %s\\n::1 localhost\\n' "$HOSTNAME" > /etc/hosts
echo "$(date +%s%N)"
while read -r -t 86400 asked; do
    free=; [ "$asked" ] && free=$(stat -f -c '%a %S' /)
    KILL; memory=0; processes=0
    for file in memory.events memory/memory.oom_control; do
        while read -r key n; do [ "$key" = oom_kill ] && memory=$n; done < $file
    done
    for file in pids.events pids/pids.events; do read -r key processes < $file; done
    echo $memory $processes $free
done
"""
_MAKE_FOLDERS = """make() {
    user=$1; shift
    for folder; do
        top=; above=$folder
        until [ -e "$above" ]; do top=$above; above=$(dirname "$above"); done
        [ -z "$top" ] || { mkdir -p "$folder" && chown -R "$user" "$top"; }
    done
}; make"""
_MAY_WRITE = 'may() { path=$1; until [ -e "$path" ]; do path=$(dirname "$path"); done; [ -w "$path" ]; }; may'
LISTING = f"{MOUNTS}/listing.json"
LIST_CHANGES = Path(__file__).with_name("list_changes.py").read_text(encoding="utf-8")
_MAX_LISTING_BYTES = 1024 * MIB
_PATIENCE_S = 30
_STORAGE = "Docker's containers"
_KINDS: dict[int | str, Kind] = {0: "modified", 1: "added", 2: "deleted"}


def _plain(path: str) -> str:
    """Whatever ran in the container could have written the list."""
    if posixpath.normpath(f"/{path.lstrip('/')}") != path or path == "/":
        raise ValueError(path)
    return path


_CHANGES = TypeAdapter(dict[Annotated[Any, AfterValidator(_plain)], Kind])
_FORWARDER = """
import contextlib, os, socket, sys
address, answers, requests = sys.argv[1], sys.stdin.buffer, sys.stdout.buffer
os.makedirs(os.path.dirname(address), exist_ok=True)
with contextlib.suppress(FileNotFoundError):
    os.unlink(address)
server = socket.socket(socket.AF_UNIX)
server.bind(address)
os.chmod(address, 0o777)
server.listen()
requests.write(answers.readline())
requests.flush()
while True:
    with contextlib.suppress(ConnectionError), server.accept()[0] as asker, asker.makefile("rb") as lines:
        requests.write(lines.readline().rstrip(b"\\n") + b"\\n")
        requests.flush()
        asker.sendall(answers.readline())
"""


def init_command(has_service: bool) -> list[str]:
    return ["bash", "-c", _INIT.replace("KILL", _KILL_MARKED if has_service else _KILL_ALL)]


class DockerSandbox(Sandbox):
    def __init__(
        self,
        spec: Spec,
        image: "DockerImage",
        api: APIClient,
        container: str,
        init: Any,
        services: ServiceSet | None,
    ) -> None:
        """`init` is the socket to the container's process 1."""
        super().__init__(spec, image.workdir)
        self.services, self.user = services, spec.user or image.user
        # Background processes would hold the output open, and Docker would wait for them.
        self._before, self._after = (_MARK, _KILL_MARKED) if image.runs_service(spec) else (":", _KILL_ALL)
        self._image, self._api, self._id, self._init = image, api, container, init
        self._archive = f"{api.base_url}/v{api.api_version}/containers/{container}/archive"
        self._enforced = [b"0", b"0"]
        """How often the memory limit and the process limit have been enforced."""
        self._started = b"".join(self._ask_init(None)).decode()
        self._awaits_entrypoint = spec.services
        if not services:
            self._start_up()

    def _start_up(self) -> None:
        """The entrypoint may need the services."""
        if self.services:
            self.services.start()
        if self._awaits_entrypoint:
            self._awaits_entrypoint = False
            self._image.entrypoint.start(self._api, self._id)

    def write(self, folder: str, tree: Tree) -> None:
        paths = [] if is_root(self.user) else [posixpath.join(folder, name) for name in tree]
        self.make_folders(*dict.fromkeys(map(posixpath.dirname, paths)))
        super().write(folder, tree)
        self.run_on(f"chown -h {shlex.quote(self.user)} --", paths)

    def may_write(self, path: str) -> bool:
        return is_root(self.user) or self.run(f"{_MAY_WRITE} {shlex.quote(path)}").ok

    def make_folders(self, *folders: str) -> None:
        self.run_on(f"{_MAKE_FOLDERS} {shlex.quote(self.user)}", folders)

    def _run(self, command: str, upkeep: bool) -> Completed:
        if not upkeep:
            self._start_up()
        output = Output(self.spec.limits.output_bytes, self.spec.secrets)
        answer = None if upkeep else self.spec.answer
        forwarding = _forwarding(self._api, self._id, self._image.python, answer) if answer else nullcontext()
        with engine_errors(), forwarding:
            arguments, user = self._arguments(command, upkeep), ROOT if upkeep else self.user
            execution = self._api.exec_create(self._id, arguments, user=user, workdir="/")["Id"]
            is_late = self._follow(execution, output)
            before, self._enforced = self._enforced, self._kill_all()
            exit_code = self._api.exec_inspect(execution)["ExitCode"]
        completed = Completed(137 if exit_code is None else exit_code, str(output))
        if before != self._enforced:
            return replace(completed, exceeded="memory" if before[0] != self._enforced[0] else "process")
        if is_late:
            return replace(completed, exceeded="time")
        return replace(completed, exceeded="size") if self._has_overfilled() else completed

    def _follow(self, execution: str, output: Output) -> bool:
        """Whether it was stopped at the time limit."""
        done, late = threading.Event(), threading.Event()
        alarm = threading.Thread(target=self._stop_in_time, args=(done, late), daemon=True)
        with engine_errors(), hanging_up(self._api.exec_start(execution, stream=True)) as stream:
            alarm.start()
            try:
                for chunk in stream:
                    output.add(chunk)
            finally:
                done.set()
                alarm.join()
        return late.is_set()

    def _has_overfilled(self) -> bool:
        """Raises if the engine's disk is full, unless the work is more than a result may hold."""
        free = self._ask_init(b"free")[2:]  # empty if the image has no `stat`
        if not (free and all(map(bytes.isdigit, free))) or math.prod(map(int, free)) >= MIN_FREE_BYTES:
            return False
        with engine_errors():
            found = self._api.containers(filters={"id": self._id}, size=True)
        if any(container.get("SizeRw", 0) > self.spec.limits.snapshot_bytes for container in found):
            return True
        raise disk_full(_STORAGE)

    def _stop_in_time(self, done: threading.Event, late: threading.Event) -> None:
        if done.wait(self.spec.limits.seconds):
            return
        late.set()
        with suppress(UnavailableError):
            for _ in range(_PATIENCE_S):  # the command may not have started yet
                self._kill_all()
                if done.wait(1):
                    return
        remove(self._api, self._id)

    def _kill_all(self) -> list[bytes]:
        return [*self._ask_init(b""), b"", b""][:2]

    def _ask_init(self, question: bytes | None) -> list[bytes]:
        with engine_errors(), selectors.DefaultSelector() as answer:
            if question is not None:
                os.write(self._init.fileno(), question + b"\n")
            answer.register(self._init, selectors.EVENT_READ)
            if not answer.select(_PATIENCE_S) or (size := next_frame_header(self._init)[1]) < 0:
                raise UnavailableError("A Docker container stopped while it was in use.")
            return bytes(read_exactly(self._init, size)).split()

    # The SDK's own calls for archives would replace a folder by a file, and cannot hang up on a download,
    # during which the engine keeps the container locked.

    def _unpack(self, archive: IO[bytes]) -> None:
        with engine_errors():
            reply = self._api.put(self._archive, archive, params={"path": "/", "noOverwriteDirNonDir": "1"})
            if not reply.ok:
                self._kill_all()  # raises if the fault is the container's and not the files'
                message = reply.json()["message"]
                raise disk_full(_STORAGE) if reports_no_space(message) else TransferError(message)

    def _entries(self, path: str) -> Generator[Entry, None, None]:
        parent = posixpath.dirname(path).lstrip("/")
        get = partial(self._api.get, headers={"Accept-Encoding": "identity"}, stream=True)
        with engine_errors(), get(self._archive, params={"path": path}) as reply:
            if not reply.ok:
                self._kill_all()
                if reply.status_code == 404 and "\ufffd" not in path:  # how Docker lists a name not in UTF-8
                    return
                raise TransferError(f"{path!r} cannot be read: {reply.json()['message']}")
            with tarfile.open(fileobj=reply.raw, mode="r|") as tar:
                for info in tar:
                    if info.isfile() or info.isdir() or info.issym() or info.islnk():
                        info.name, info.pax_headers = posixpath.join(parent, info.name), {}
                        if info.islnk():
                            info.linkname = posixpath.join(parent, info.linkname)
                        yield info, tar.extractfile(info) if info.isfile() else None

    def _changes(self) -> tuple[Mapping[str, Kind], Mapping[str, int]]:
        try:
            changes = _CHANGES.validate_python(json.loads(self.list_changes(LISTING, self._started)))
        except ValueError:  # the work may have broken Python, or a service may be changing files
            with engine_errors():
                changes = {
                    change["Path"]: _KINDS[change["Kind"]] for change in self._api.diff(self._id) or ()
                }
            changes.pop("/etc/hosts", None)
        # The engine takes only names in UTF-8.
        changes = {
            path.encode(errors="surrogateescape").decode(errors="replace"): kind
            for path, kind in changes.items()
        }
        return changes, self._image.modes

    def list_changes(self, *arguments: str) -> bytes:
        command = [self._image.python, "-ISB", "-c", LIST_CHANGES, *arguments]
        output = Output(_MAX_LISTING_BYTES)
        with engine_errors():
            execution = self._api.exec_create(self._id, command, user=ROOT, stderr=False, workdir="/")["Id"]
        self._follow(execution, output)
        return str(output).encode()


@contextmanager
def _forwarding(api: APIClient, container: str, python: str, answer: Answer) -> Iterator[None]:
    """Pass one command's requests to the host, through the input and output of a process that ends with it.

    A socket in a bind mount would not reach an engine that runs in a virtual machine, as on macOS.
    """
    command = [python, "-IB", "-c", _FORWARDER, HOST_SOCKET]
    execution = api.exec_create(container, command, stdin=True, stderr=False, workdir="/")["Id"]
    with hanging_up(api.exec_start(execution, socket=True)) as stream:
        connection, requests = stream._sock, _lines(stream)
        connection.sendall(b"ready?\n")
        if next(requests, None) != b"ready?\n":
            raise UnavailableError(f"{python} does not start in a Docker container.")

        def serve() -> None:
            with suppress(OSError, SocketError):  # the command may have reached its time limit
                for request in requests:
                    connection.sendall(answer(request) + b"\n")

        (server := threading.Thread(target=serve, daemon=True)).start()
        try:
            yield
        finally:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        server.join()  # not after an interrupt, since an answer may take minutes


def _lines(stream: Any) -> Iterator[bytes]:
    """The forwarder sends no more until it has its answer, so each line ends a chunk."""
    line = bytearray()
    frames: Iterable[Any] = frames_iter_no_tty(stream)
    for _, chunk in frames:
        line += chunk[: MAX_REQUEST_BYTES - len(line)]
        if chunk.endswith(b"\n"):
            yield bytes(line)
            line.clear()
