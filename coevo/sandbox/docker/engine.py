"""Reaching the Docker engine, and clearing away what a killed process left in it."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
import psutil
from docker.context import ContextAPI
from docker.errors import DockerException, ImageNotFound
from urllib3.exceptions import HTTPError

from coevo.errors import UnavailableError

LABEL = "dev.coevo.sandbox"
"""On every container. Its value names the process that owns it."""

_ABANDONED_AFTER_S = 3600
_SYSTEM_SOCKET = "/var/run/docker.sock"
_SOCKETS_AT_HOME = (
    ".docker/run/docker.sock",  # Docker Desktop
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".config/colima/default/docker.sock",
)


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
        if os.environ.get("DOCKER_HOST") or _context_is_chosen():
            return docker.from_env(timeout=600, version=version)
        usual = [_SYSTEM_SOCKET, *(str(Path.home() / name) for name in _SOCKETS_AT_HOME)]
        found = next(filter(_may_be_live, usual), _SYSTEM_SOCKET)
        return docker.DockerClient(f"unix://{found}", timeout=600, version=version)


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


def sweep(api: docker.APIClient) -> None:
    """A running container ends with its owner. One that had yet to be started would stay for ever."""
    with engine_errors():
        containers = api.containers(all=True, filters={"label": LABEL})
    for container in containers:
        space, _, pid = container["Labels"][LABEL].rpartition(" ")
        idle = container["State"] != "running" and time.time() - container["Created"] > _ABANDONED_AFTER_S
        if idle or (space == _pid_space() and pid.isdecimal() and _is_dead(int(pid))):
            remove(api, container["Id"])


def _pid_space() -> str:
    """Machines, and containers on one machine, may share an engine but not their process numbers."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else 0}"


def _is_dead(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return not psutil.pid_exists(pid)
