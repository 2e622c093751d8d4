"""Docker: a container for each sandbox, which lives only while this process holds its input open."""

import io
import os
import posixpath
import tarfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

from docker.errors import APIError, DockerException, NotFound
from docker.models.containers import Container
from docker.types import LogConfig, Mount
from docker.utils.socket import next_frame_header, read_exactly

from coevo.errors import InputError, UnavailableError
from coevo.files import read_text
from coevo.sandbox.base import (
    BASE_ENV,
    DEFAULT_WORKDIR,
    MOUNTS,
    Completed,
    Environment,
    Image,
    Sandbox,
    Spec,
    TransferError,
)
from coevo.sandbox.docker_build import LABELS, build, connect, engine_errors, with_aliases
from coevo.sandbox.output import Output
from coevo.sandbox.snapshot import Entry, Kind

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Process 1 cannot be killed from inside and needs no new process to act, so it works even after a
# fork bomb. Each line of input makes it kill all else; the end of its input ends the container.
_KEEPER = "while read -r -t 86400; do kill -9 -1 2>/dev/null; echo; done"
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"]  # what apt needs
_KINDS: dict[int, Kind] = {0: "modified", 1: "added", 2: "deleted"}

_LENT = f"{MOUNTS}/python"
_LEND_PYTHON = f"""\
FROM {{base}} AS lender
RUN printf '#!/bin/bash\\nexec {_LENT}%s --library-path {_LENT}%s:{_LENT}/usr/local/lib {_LENT}%s "$@"\\n' \\
    "$(realpath /lib*/ld-linux*.so.? | head -n 1)" "$(dirname "$(realpath /lib/*/libc.so.6)")" \\
    "$(realpath "$(command -v python3)")" > /usr/start && chmod +x /usr/start
FROM {{task}}
COPY --from=lender /usr {_LENT}/usr
"""


class DockerImage(Image):
    def __init__(self, environment: Environment, base: str, aliases: Mapping[str, str]) -> None:
        self._client = connect()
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
                f"{environment.dockerfile or base}: the image declares a VOLUME ({', '.join(volumes)}), "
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
                labels=LABELS,
                stdin_open=True,
                auto_remove=True,
                use_config_proxy=False,
            )
        try:
            with engine_errors():
                keeper = container.attach_socket(params={"stdin": 1, "stdout": 1, "stream": 1})
                container.start()
            with closing(keeper):
                yield _DockerSandbox(spec, container, keeper)
        finally:
            with suppress(DockerException, OSError):  # it may be removing itself already
                container.remove(force=True)


class _DockerSandbox(Sandbox):
    # Background processes would hold the output open, and Docker would wait for them.
    _LAUNCH = 'bash -c "$1"; status=$?; kill -9 -1 2>/dev/null; exit $status'

    def __init__(self, spec: Spec, container: Container, keeper: Any) -> None:
        super().__init__(spec)
        assert container.client is not None
        self._api = container.client.api
        self._container = container
        self._keeper = keeper
        self._keeper_lock = threading.Lock()

    def run(self, command: str) -> Completed:
        output, late = Output(self.spec.limits.output_bytes), threading.Event()

        def stop() -> None:
            late.set()
            with suppress(UnavailableError):
                self._kill_all()

        alarm = threading.Timer(self.spec.limits.seconds, stop)
        alarm.daemon = True
        with engine_errors():
            execution = self._api.exec_create(self._container.id, self._arguments(command))["Id"]
            with closing(self._api.exec_start(execution, stream=True)) as stream:
                alarm.start()
                try:
                    for chunk in stream:
                        output.add(chunk)
                finally:
                    alarm.cancel()
            self._kill_all()
            exit_code = self._api.exec_inspect(execution)["ExitCode"]
        return Completed(
            137 if exit_code is None else exit_code, str(output), "time" if late.is_set() else None
        )

    def _kill_all(self) -> None:
        with self._keeper_lock, engine_errors():
            os.write(self._keeper.fileno(), b"\n")
            _, size = next_frame_header(self._keeper)
            if size < 0:
                raise UnavailableError("A Docker container stopped while it was in use.")
            read_exactly(self._keeper, size)

    def _unpack(self, archive: IO[bytes]) -> None:
        with engine_errors():
            try:
                self._container.put_archive("/", archive)
            except APIError as error:
                self._kill_all()  # raises if the fault is the container's and not the files'
                raise TransferError(error.explanation) from error

    def _entries(self, path: str) -> Iterator[Entry]:
        parent = posixpath.dirname(path).lstrip("/")
        with engine_errors():
            try:
                chunks, _ = self._container.get_archive(path)
            except NotFound:
                return
            with tarfile.open(fileobj=io.BufferedReader(_Chunks(iter(chunks))), mode="r|") as tar:
                for info in tar:
                    if info.isfile() or info.isdir() or info.issym() or info.islnk():
                        info.name, info.pax_headers = posixpath.join(parent, info.name), {}
                        if info.islnk():
                            info.linkname = posixpath.join(parent, info.linkname)
                        yield info, tar.extractfile(info) if info.isfile() else None

    def _changes(self) -> Mapping[str, Kind]:
        with engine_errors():
            return {change["Path"]: _KINDS[change["Kind"]] for change in self._container.diff() or ()}


class _Chunks(io.RawIOBase):
    """The SDK gives an archive as chunks, and tarfile wants a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
