"""Docker: a container for each sandbox, which lives only while this process holds its input open."""

import os
import posixpath
import re
import select
import tarfile
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import IO, Any

from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import LogConfig, Mount
from docker.utils.socket import next_frame_header, read_exactly

from coevo.errors import InputError, UnavailableError
from coevo.files import File, read_text
from coevo.sandbox.base import (
    BASE_ENV,
    DEFAULT_WORKDIR,
    MIB,
    MOUNTS,
    Completed,
    Environment,
    Image,
    Limits,
    Sandbox,
    Spec,
    TransferError,
)
from coevo.sandbox.docker_build import build, connect, engine_errors, with_aliases
from coevo.sandbox.output import Output
from coevo.sandbox.snapshot import Entry, Kind

# Process 1 cannot be killed from inside and needs no new process to act, so it works even after a
# fork bomb. Each line of input makes it kill all else, and say how often the kernel has enforced the
# memory and the process limit (under either version of cgroups). The end of its input ends the container.
_KEEPER = """
exec 2>/dev/null; trap '' {1..16} {18..31}; cd /sys/fs/cgroup
while read -r -t 86400; do
    kill -9 -1; memory=0; processes=0
    for file in memory.events memory/memory.oom_control; do
        while read -r key n; do [ "$key" = oom_kill ] && memory=$n; done < $file
    done
    for file in pids.events pids/pids.events; do read -r key processes < $file; done
    echo $memory $processes
done
"""
_PATIENCE_S = 30
_LABEL = "dev.coevo.sandbox"
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"]  # what apt needs
_KINDS: dict[int | str, Kind] = {0: "modified", 1: "added", 2: "deleted"}

_LIST = f"{MOUNTS}/paths"
_Modes = Callable[[Collection[str]], Mapping[str, int]]

_LENT = f"{MOUNTS}/python"
# --argv0 (glibc 2.33) makes `sys.executable` this script, so that a test can start Python again.
_LEND_PYTHON = f"""\
FROM {{base}} AS lender
RUN loader=$(realpath /lib*/ld-linux*.so.? | head -n 1) && python=$(realpath "$(command -v python3)") \\
    && libraries={_LENT}$(dirname "$(realpath /lib/*/libc.so.6)"):{_LENT}/usr/local/lib \\
    && name=$($loader --help 2>&1 | grep -q argv0 && echo --argv0 {_LENT}$python-start || true) \\
    && printf '#!/bin/bash\\nexec %s "$@"\\n' \\
        "{_LENT}$loader --library-path $libraries $name {_LENT}$python" > /usr/start \\
    && chmod +x /usr/start && cp /usr/start $python-start
FROM {{task}}
COPY --from=lender /usr {_LENT}/usr
"""


class DockerImage(Image):
    def __init__(self, environment: Environment, base: str, aliases: Mapping[str, str]) -> None:
        self._client = connect()
        self._name = environment.dockerfile or base
        self._modes: dict[str, int] = {}
        with suppress(DockerException, OSError):  # those whose owner was killed before it started them
            self._client.containers.prune({"label": _LABEL, "until": "1h"})
        if environment.dockerfile:
            dockerfile = read_text(environment.dockerfile)
        else:
            dockerfile = f"FROM {base}\nWORKDIR {DEFAULT_WORKDIR}\n" + (
                "COPY . .\n" if environment.folder else ""
            )
        seconds = environment.build_seconds
        self._tag = build(self._client, with_aliases(dockerfile, aliases), environment.folder, seconds)
        with engine_errors():
            config = self._client.images.get(self._tag).attrs["Config"]
        self.workdir = config.get("WorkingDir") or "/"
        self._env = dict(variable.split("=", 1) for variable in config.get("Env") or ())
        if volumes := config.get("Volumes"):
            raise InputError(
                f"{self._name}: the image declares a VOLUME ({', '.join(volumes)}), "
                "whose files would be missing from results. Remove it."
            )
        with self.open(Spec()) as sandbox:
            has_python = sandbox.run("python3 -c 'import sys; sys.exit(sys.version_info < (3, 8))'").ok
        if not has_python:
            # Suites still need one. The base image's comes with its own C library and stays off the PATH.
            recipe = with_aliases(_LEND_PYTHON.format(base=base, task=self._tag), aliases)
            self._tag, self.python = build(self._client, recipe, None, seconds), f"{_LENT}/usr/start"

    @contextmanager
    def open(self, spec: Spec) -> Iterator[Sandbox]:
        env = {**BASE_ENV, **self._env, **spec.env}
        if "PYTHONPATH" in spec.env and "PYTHONPATH" in self._env:
            env["PYTHONPATH"] += f":{self._env['PYTHONPATH']}"
        with engine_errors():
            container = self._client.containers.create(
                self._tag,
                entrypoint=["bash", "-c", _KEEPER],
                user="0",
                environment=env,
                mounts=[
                    Mount(to, str(source.absolute()), "bind", True) for to, source in spec.mounts.items()
                ],
                network_mode="bridge" if spec.network else "none",
                mem_limit=spec.limits.memory_bytes,
                memswap_limit=spec.limits.memory_bytes,
                pids_limit=spec.limits.processes,
                cap_drop=["ALL"],
                cap_add=_CAPABILITIES,
                security_opt=["no-new-privileges"],
                healthcheck={"test": ["NONE"]},
                log_config=LogConfig(type="none"),
                labels=[_LABEL],
                stdin_open=True,
                auto_remove=True,
                use_config_proxy=False,
            )
        with ExitStack() as stack:
            stack.callback(_remove, container)
            with engine_errors():
                keeper = container.attach_socket(params={"stdin": 1, "stdout": 1, "stream": 1})
                stack.enter_context(_hanging_up(keeper))
                stack.callback(_remove, container)  # first: one that removes itself cannot be waited for
                self._start(container)
            yield _DockerSandbox(spec, self.workdir, container, keeper, self._modes_of)

    def _start(self, container: Container) -> None:
        try:
            container.start()
        except APIError as error:
            if "executable file not found" in str(error):
                raise InputError(f"{self._name}: the image has no bash. Install it there.") from error
            raise

    def _modes_of(self, paths: Collection[str]) -> Mapping[str, int]:
        if unknown := [path for path in paths if path not in self._modes]:
            with self.open(Spec(Limits(output_bytes=64 * MIB))) as untouched:
                untouched.write("/", {_LIST: File("\0".join([*unknown, ""]).encode())})
                listed = untouched.run(
                    f"""while IFS= read -rd '' path; do
                        [ -d "$path" -a ! -L "$path" ] && stat -c %f "$path" || echo 0
                    done < {_LIST} 2>/dev/null"""
                )
            modes = re.findall(r"^[0-9a-f]+$", listed.output, re.MULTILINE)
            if len(modes) != len(unknown):
                raise UnavailableError(f"{self._name}: the image cannot be examined ({listed.status}).")
            self._modes.update((path, int(mode, 16)) for path, mode in zip(unknown, modes, strict=True))
        return self._modes


@contextmanager
def _hanging_up(stream: Any) -> Iterator[Any]:
    """Only closing the reply that it came in frees the socket of one of the SDK's streams."""
    with closing(stream._response):
        yield stream


def _remove(container: Container) -> None:
    with suppress(DockerException, OSError):
        container.remove(force=True)


class _DockerSandbox(Sandbox):
    # Background processes would hold the output open, and Docker would wait for them.
    _TIDY = "kill -9 -1 2>/dev/null"

    def __init__(self, spec: Spec, workdir: str, container: Container, keeper: Any, modes: _Modes) -> None:
        super().__init__(spec, workdir)
        assert container.client is not None
        self._api = container.client.api
        self._archive = f"{self._api.base_url}/v{self._api.api_version}/containers/{container.id}/archive"
        self._container = container
        self._keeper = keeper
        self._modes = modes
        self._enforced = (b"0", b"0")

    def run(self, command: str) -> Completed:
        output, done, late = Output(self.spec.limits.output_bytes), threading.Event(), threading.Event()
        alarm = threading.Thread(target=self._stop_in_time, args=(done, late), daemon=True)
        with engine_errors():
            execution = self._api.exec_create(self._container.id, self._arguments(command), workdir="/")["Id"]
            with _hanging_up(self._api.exec_start(execution, stream=True)) as stream:
                alarm.start()
                try:
                    for chunk in stream:
                        output.add(chunk)
                finally:
                    done.set()
                    alarm.join()
            before, self._enforced = self._enforced, self._kill_all()
            exit_code = self._api.exec_inspect(execution)["ExitCode"]
        completed = Completed(137 if exit_code is None else exit_code, str(output))
        if before[0] != self._enforced[0]:
            return replace(completed, exceeded="memory")
        if before[1] != self._enforced[1]:
            return replace(completed, exceeded="process")
        return replace(completed, exceeded="time") if late.is_set() else completed

    def _stop_in_time(self, done: threading.Event, late: threading.Event) -> None:
        if done.wait(self.spec.limits.seconds):
            return
        late.set()
        with suppress(UnavailableError):
            for _ in range(_PATIENCE_S):  # the command may not have started yet
                self._kill_all()
                if done.wait(1):
                    return
        _remove(self._container)

    def _kill_all(self) -> tuple[bytes, bytes]:
        with engine_errors():
            os.write(self._keeper.fileno(), b"\n")
            answer = select.poll()
            answer.register(self._keeper, select.POLLIN)
            if not answer.poll(_PATIENCE_S * 1000) or (size := next_frame_header(self._keeper)[1]) < 0:
                raise UnavailableError("A Docker container stopped while it was in use.")
            memory, _, processes = read_exactly(self._keeper, size).strip().partition(b" ")
        return memory, processes

    # The SDK's own calls for archives would replace a folder by a file, and cannot hang up on a download,
    # during which the engine keeps the container locked.

    def _unpack(self, archive: IO[bytes]) -> None:
        with engine_errors():
            reply = self._api.put(self._archive, archive, params={"path": "/", "noOverwriteDirNonDir": "1"})
            if not reply.ok:
                self._kill_all()  # raises if the fault is the container's and not the files'
                raise TransferError(reply.json()["message"])

    def _entries(self, path: str) -> Generator[Entry, None, None]:
        parent = posixpath.dirname(path).lstrip("/")
        plain = {"Accept-Encoding": "identity"}
        with (
            engine_errors(),
            self._api.get(self._archive, params={"path": path}, headers=plain, stream=True) as reply,
        ):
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

    def _changes(self) -> Mapping[str, Kind]:
        with engine_errors():
            return {str(change["Path"]): _KINDS[change["Kind"]] for change in self._container.diff() or ()}

    def _image_modes(self, paths: Collection[str]) -> Mapping[str, int]:
        return self._modes(paths)
