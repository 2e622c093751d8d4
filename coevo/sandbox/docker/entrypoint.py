"""Starting an image's entrypoint as Harbor does: with a command that idles, before anything else is run."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import DockerException
from urllib3.exceptions import HTTPError

from coevo.errors import InputError, UnavailableError
from coevo.sandbox.base import Output
from coevo.sandbox.docker.engine import engine_errors, hanging_up
from coevo.sandbox.environment import Environment, Healthcheck, healthcheck_command

_READY = "coevo: the entrypoint has handed over"
_IDLE = ("sh", "-c", f"echo '{_READY}'; exec sleep infinity")
_HAND_OVER_S = 30
_SETTLE_S = 1
_HEALTHY_S = 120
_POLL_S = 0.2


class Entrypoint:
    """What is started in each container of one image."""

    def __init__(self, name: str, environment: Environment, config: Mapping[str, Any]) -> None:
        entrypoint = config.get("Entrypoint") if environment.entrypoint is None else environment.entrypoint
        self._name = name
        self._user = config.get("User") or ""
        self.command = [*(entrypoint or ()), *(environment.command or (_IDLE if entrypoint else ()))]
        own = self.command and healthcheck_command((config.get("Healthcheck") or {}).get("Test") or [])
        self._healthcheck = environment.healthcheck or (Healthcheck(own, _HEALTHY_S) if own else None)
        self._wait_s = _SETTLE_S if environment.command or self._healthcheck else _HAND_OVER_S

    def start(self, api: APIClient, container: str) -> None:
        """Returns once it is ready. It lasts as long as its container."""
        output = Output(2_000)
        if self.command:
            self._launch(api, container, output)
        if self._healthcheck:
            self._await_health(api, container, self._healthcheck, output)

    def _launch(self, api: APIClient, container: str, output: Output) -> None:
        ready, ended = threading.Event(), threading.Event()
        with engine_errors():
            execution = api.exec_create(container, self.command, user=self._user)["Id"]
            stream = api.exec_start(execution, stream=True)
            threading.Thread(target=_drain, args=(stream, output, ready, ended), daemon=True).start()
            if not ready.wait(self._wait_s):
                self._wait_s = _SETTLE_S  # it is a server itself, and will never run the idle command
            if ended.is_set() and not (state := api.exec_inspect(execution))["Running"]:
                end = f"{self._name}: its entrypoint ended with status {state['ExitCode']}"
                raise InputError(f'{end}, where it must keep running, as by `exec "$@"`.\n{output}')

    def _await_health(self, api: APIClient, container: str, check: Healthcheck, output: Output) -> None:
        deadline = time.monotonic() + check.seconds
        with engine_errors():
            while time.monotonic() < deadline:
                execution = api.exec_create(container, ["bash", "-c", check.command], user=self._user)["Id"]
                api.exec_start(execution, detach=True)
                while (state := api.exec_inspect(execution))["Running"] and time.monotonic() < deadline:
                    time.sleep(_POLL_S / 10)
                if state["ExitCode"] == 0 and not state["Running"]:
                    return
                time.sleep(_POLL_S)
        problem = f"its health check `{check.command}` did not pass in {check.seconds:g} s"
        raise UnavailableError(f"{self._name}: {problem}.\n{output}")


def _drain(stream: Any, output: Output, ready: threading.Event, ended: threading.Event) -> None:
    """A service whose output nobody read would stall."""
    with suppress(DockerException, OSError, HTTPError, ValueError), hanging_up(stream):
        for chunk in stream:
            output.add(chunk)
            if not ready.is_set() and _READY in str(output):
                ready.set()
    ended.set()
    ready.set()
