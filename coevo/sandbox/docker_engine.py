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
from docker.errors import DockerException
from urllib3.exceptions import HTTPError

from coevo.errors import UnavailableError

LABEL = "dev.coevo.sandbox"
"""On every container. Its value names the process that owns it."""

_ABANDONED_AFTER_S = 3600


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError, HTTPError) as error:  # the SDK lets its HTTP libraries' errors through
        raise UnavailableError(
            f"Docker failed: {error}. Check that its engine runs and that you may use it: `docker info`."
        ) from error


def connect(version: str | None = None) -> docker.DockerClient:
    """Given the API's version, this makes no call."""
    with engine_errors():
        return docker.from_env(timeout=600, version=version)


def probe(image: str | None) -> None:
    """Raise unless the engine answers and, if an image is named, has it or could pull it."""
    with closing(connect()) as client:
        with engine_errors():
            if image is None or client.api.images(image, quiet=True):
                return
        try:
            client.images.get_registry_data(image)
        except (DockerException, OSError) as error:
            raise UnavailableError(
                f"Docker runs, but cannot pull {image}. Load that image, or name another with --base-image."
            ) from error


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
