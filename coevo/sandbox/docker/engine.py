"""Reaching the Docker engine, and clearing away what a killed process left in it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import docker
import psutil
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from urllib3.exceptions import HTTPError

from coevo.errors import UnavailableError

LABEL = "dev.coevo.sandbox"
"""On every container, network and volume. Its value names the process that owns it."""

SET = "dev.coevo.services"
"""On all that belongs to one set of services."""

_TRIES = 50
_ABANDONED_AFTER_S = 3600
_SYSTEM_SOCKET = "/var/run/docker.sock"
_SOCKETS_AT_HOME = (
    ".docker/run/docker.sock",  # Docker Desktop
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".config/colima/default/docker.sock",
    ".local/share/containers/podman/machine/podman.sock",
)
_SOCKETS_OF_A_USER = ("docker.sock", "podman/podman.sock")  # rootless engines
_PODMANS_SYSTEM_SOCKET = "/run/podman/podman.sock"
_ONCE_THE_OWNER_HAS_ENDED = 'read _; exec "$0" -Pm coevo.sandbox.docker.engine "$1"'


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError, HTTPError) as error:  # the SDK lets its HTTP libraries' errors through
        advice = "Check that its engine runs and that you may use it: `docker info`."
        raise UnavailableError(f"Docker failed: {error}. {advice}") from error


def connect(version: str | None = None) -> docker.DockerClient:
    """Given the API's version, this makes no call."""
    with engine_errors():
        if found := address():
            return docker.DockerClient(found, timeout=600, version=version)
        return docker.from_env(timeout=600, version=version)


def address() -> str | None:
    """That of the first usual socket at which an engine listens. None if the user has chosen an engine."""
    if os.environ.get("DOCKER_HOST") or _context_is_chosen():
        return None
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    usual = [_SYSTEM_SOCKET, *(str(Path.home() / name) for name in _SOCKETS_AT_HOME)]
    usual += [*(f"{runtime}/{name}" for name in _SOCKETS_OF_A_USER), _PODMANS_SYSTEM_SOCKET]
    return f"unix://{next(filter(_may_be_live, usual), _SYSTEM_SOCKET)}"


@dataclass(frozen=True)
class Traits:
    """What differs from one engine to the next."""

    version: str
    cpus: int
    has_selinux: bool
    is_podman: bool

    @classmethod
    def of(cls, api: docker.APIClient) -> Self:
        with engine_errors():
            info = api.info()
        has_selinux = any("name=selinux" in option for option in info.get("SecurityOptions") or ())
        return cls(api.api_version, info["NCPU"], has_selinux, is_podman="BuildahVersion" in info)


def _context_is_chosen() -> bool:
    advice = "See `docker context ls`."
    try:
        context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
    except Exception as error:  # the SDK has no class for a damaged file
        raise UnavailableError(f"Docker's context cannot be read: {error}. {advice}") from error
    if context is None:  # the SDK would use another engine without a word
        raise UnavailableError(f"The Docker context in use does not exist. {advice}")
    return bool(context.name != "default")


def _may_be_live(path: str) -> bool:
    """An engine that has stopped may leave its socket behind."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.setblocking(False)
        try:
            connection.connect(path)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return True


def is_for(image: dict[str, Any], platform: str | None) -> bool:
    """`image` is the engine's description. Few images state a variant, so that is not compared."""
    return platform is None or platform.split("/")[:2] == [image["Os"], image["Architecture"]]


def probe(image: str | None, platform: str | None = None) -> None:
    """Raise unless the engine answers and, if an image is named, has it or could pull it."""
    with closing(connect()) as client:
        if image is None:
            return
        with engine_errors(), suppress(ImageNotFound):
            if is_for(client.images.get(image).attrs, platform):
                return
        wanted = f"{image} for {platform}" if platform else image
        try:
            client.images.get_registry_data(image)
        except (DockerException, OSError) as error:
            advice = "Load that image, or name another with --base-image."
            raise UnavailableError(f"Docker runs, but cannot pull {wanted}. {advice}") from error


def describe() -> str:
    """Which engine was found."""
    with closing(connect()) as client, engine_errors():
        return "{Name}: {OperatingSystem} on {Architecture}".format_map(client.info())


@contextmanager
def hanging_up(stream: Any) -> Iterator[Any]:
    """Only closing the reply that it came in frees the socket of one of the SDK's streams."""
    with closing(stream._response):
        yield stream


def owner() -> str:
    return f"{_pid_space()} {os.getpid()}"


def remove(api: docker.APIClient, container: str) -> None:
    with suppress(DockerException, OSError):
        api.remove_container(container, force=True, v=True)


def clear(api: docker.APIClient, label: str, networks: bool = True) -> None:
    """Remove all that has the label, which is given as NAME=VALUE."""
    only = {"label": label}
    with suppress(DockerException, OSError):
        for container in api.containers(all=True, filters=only):
            remove(api, container["Id"])
        _remove_each(api.remove_volume, api.volumes(filters=only)["Volumes"] or ())
        _remove_each(api.remove_network, api.networks(filters=only) if networks else ())


def _remove_each(remove_one: Callable[[str], None], listed: Iterable[Mapping[str, Any]]) -> None:
    """One is in use until a container that is removing itself has gone."""
    for found in listed:
        for _ in range(_TRIES):
            with suppress(APIError):
                with suppress(NotFound):
                    remove_one(found["Name"])
                break
            time.sleep(0.1)


@cache
def watchdog() -> subprocess.Popen[bytes]:
    """A process that clears away this one's services once its input has closed, as it does on a kill."""
    command = ["/bin/sh", "-c", _ONCE_THE_OWNER_HAS_ENDED, sys.executable, owner()]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )


def sweep(api: docker.APIClient) -> None:
    """For what outlived both its owner and the watchdog, or had yet to be started when its owner ended."""
    only = {"label": LABEL}
    with engine_errors():
        containers = api.containers(all=True, filters=only)
        others = [*api.networks(filters=only), *(api.volumes(filters=only)["Volumes"] or ())]
    for container in containers:
        is_idle = container["State"] != "running" and SET not in container["Labels"]
        if is_idle and time.time() - container["Created"] > _ABANDONED_AFTER_S:
            remove(api, container["Id"])
    for name in {found["Labels"][LABEL] for found in (*containers, *others)}:
        space, _, pid = name.rpartition(" ")
        if space == _pid_space() and pid.isdecimal() and _is_dead(int(pid)):
            clear(api, f"{LABEL}={name}")


def _pid_space() -> str:
    """Machines, and containers on one machine, may share an engine but not their process numbers."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else 0}"


def _is_dead(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return not psutil.pid_exists(pid)


if __name__ == "__main__":
    clear(connect().api, f"{LABEL}={sys.argv[1]}")
