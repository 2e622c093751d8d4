"""A task's services, which Docker Compose runs: a fresh set for each sandbox, on networks of its own.

Compose is given a file that coevo writes, and never the task's. That file names only images that are built,
and networks and volumes that carry coevo's label, so that none outlives its owner.
"""

import json
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError
from docker.types import Mount

from coevo.errors import UnavailableError
from coevo.files import MIB
from coevo.sandbox.base import Spec
from coevo.sandbox.docker import engine
from coevo.sandbox.docker.build import Builder, Context
from coevo.sandbox.docker.dockerfile import read_steps, recipe
from coevo.sandbox.docker.engine import engine_errors
from coevo.sandbox.environment import Service, Services
from coevo.sandbox.snapshot import TransferError

NO_NAME_SERVER = "127.0.0.1"
"""An older engine looks up outside names even for an internal network."""
START_SECONDS = 300

_POLL_S = 0.05
_CHECK_EVERY = "200ms"
_PROCESSES = 4096
_LOG_LINES = 20
_VOLUMES = "/coevo-volumes"
_NAME = "com.docker.compose.service"
_WITHOUT_THE_HOST = {"com.docker.network.bridge.inhibit_ipv4": "true"}
"""Otherwise the host has an address even on an internal network."""
_PROXIES = [
    case(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all") for case in (str.lower, str.upper)
]
"""Compose would fill these in from the user's settings, which may hold a password."""


@cache
def compose_command() -> tuple[str, ...]:
    for command in (("docker", "compose"), ("docker-compose",)):
        with suppress(OSError):
            if not subprocess.run([*command, "version"], capture_output=True, check=False).returncode:
                return command
    raise UnavailableError(
        "The task's services need Docker Compose. Install it, so that `docker compose` runs."
    )


class Project:
    """The services with their images, which are built once."""

    def __init__(
        self, services: Services, builder: Builder, traits: engine.Traits, sandbox_image: str
    ) -> None:
        self.services, self.traits, self.sandbox_image = services, traits, sandbox_image
        self.images = {each.name: _image(each, services.file, builder) for each in services.members}
        self.volumes = {each.name: self._volumes(each) for each in services.members}
        runs_once = any(each.runs_once for each in services.members)  # and would, again, on the copies
        self.keeps_state_in_volumes = all(self.volumes.values()) and not runs_once

    def _volumes(self, service: Service) -> dict[str, str]:
        """With those that its image declares."""
        in_memory = {place.partition(":")[0] for place in service.settings.get("tmpfs", ())}
        declared = sorted({*(self.images[service.name]["Config"].get("Volumes") or ())} - in_memory)
        return {**{place: f"{service.name}.own{n}" for n, place in enumerate(declared)}, **service.volumes}

    @contextmanager
    def open(self, api: APIClient, spec: Spec) -> Iterator["ComposeSet"]:
        engine.watchdog()
        services = ComposeSet(self, api, spec)
        try:
            services.make_networks()
            yield services
        finally:
            engine.clear(api, services.label)


class ComposeSet:
    def __init__(self, project: Project, api: APIClient, spec: Spec) -> None:
        self._project, self._api, self._spec = project, api, spec
        self._name = f"coevo{secrets.token_hex(6)}"
        self._labels = {engine.LABEL: engine.owner(), engine.SET: self._name}
        self.label = f"{engine.SET}={self._name}"
        services = project.services
        self._networks = {*services.joined, *(name for each in services.members for name in each.networks)}
        self._volumes = sorted({name for volumes in project.volumes.values() for name in volumes.values()})
        self.joined = list(map(self._own, services.joined))
        self._is_running = self._has_volumes = False

    def make_networks(self) -> None:
        with engine_errors():
            for name in self._networks:
                internal = not self._spec.network or name in self._project.services.internal
                options = _WITHOUT_THE_HOST if internal and not self._project.traits.is_podman else None
                try:
                    self._api.create_network(
                        self._own(name), internal=internal, options=options, labels=self._labels
                    )
                except APIError as error:
                    if "address pool" not in str(error):
                        raise
                    raise UnavailableError(
                        "Docker has no addresses left for a network, and each sandbox's services take one. "
                        "Lower --jobs or --parallel, or widen the engine's `default-address-pools`."
                    ) from error

    def start(self) -> None:
        if self._is_running:
            return
        self._make_volumes()
        deadline = time.monotonic() + START_SECONDS
        self._compose("up", "--detach", "--no-build")
        while waiting := self._not_ready():
            if time.monotonic() > deadline:
                raise self._failure(f"the service {waiting[0]} was not ready in {START_SECONDS} s")
            time.sleep(_POLL_S)
        self._is_running = True

    def save_volumes(self, archive: Path) -> None:
        if self._is_running:
            self._compose("stop")
            self._is_running = False
        limit = self._spec.limits.snapshot_bytes
        with self._volumes_mounted() as container, archive.open("wb") as file:
            for chunk in self._api.get_archive(container, _VOLUMES)[0]:
                file.write(chunk)
                if file.tell() > limit:
                    raise TransferError(f"the services' volumes are over the limit of {limit / MIB:g} MiB")

    def reset(self, volumes: Path | None = None) -> None:
        if self._has_volumes:
            engine.clear(self._api, self.label, networks=False)
        self._is_running = self._has_volumes = False
        if volumes:
            with self._volumes_mounted() as container, volumes.open("rb") as file:
                self._api.put_archive(container, "/", file)

    def _own(self, name: str) -> str:
        return f"{self._name}_{name}"

    def _make_volumes(self) -> None:
        with engine_errors():
            for name in () if self._has_volumes else self._volumes:
                self._api.create_volume(self._own(name), labels=self._labels)
        self._has_volumes = True

    @contextmanager
    def _volumes_mounted(self) -> Iterator[str]:
        """A container that is never started. The engine copies files only to and from a container."""
        self._make_volumes()
        with engine_errors():
            mounts = [Mount(f"{_VOLUMES}/{name}", self._own(name)) for name in self._volumes]
            host = self._api.create_host_config(mounts=mounts, network_mode="none")
            image = self._project.sandbox_image
            container = self._api.create_container(image, "true", host_config=host, labels=self._labels)["Id"]
            try:
                yield container
            finally:
                engine.remove(self._api, container)

    def _compose(self, *arguments: str) -> None:
        command = [*compose_command(), "--ansi=never", f"--project-name={self._name}", "--file=-", *arguments]
        env = {name: value for name, value in os.environ.items() if not name.startswith("COMPOSE_")}
        env |= {"DOCKER_HOST": address} if (address := engine.address()) else {}
        # Its values are final, and may be secret. The watchdog waits for this process too.
        document, pipe = json.dumps(self._document()).replace("$", "$$"), engine.watchdog().stdin
        assert pipe is not None
        try:
            with tempfile.TemporaryDirectory() as empty:  # so that no .env is read
                options: dict[str, Any] = {"cwd": empty, "env": env, "pass_fds": [pipe.fileno()]}
                subprocess.run(
                    command,
                    input=document,
                    text=True,
                    capture_output=True,
                    timeout=START_SECONDS,
                    check=True,
                    **options,
                )
        except subprocess.TimeoutExpired as error:
            raise self._failure(f"its services were not ready in {START_SECONDS} s") from error
        except subprocess.CalledProcessError as error:
            said = "\n".join(error.stderr.strip().splitlines()[-3:])
            raise self._failure(f"Docker Compose failed:\n{said}") from error

    def _document(self) -> dict[str, Any]:
        def external(names: Any) -> dict[str, Any]:
            return {name: {"name": self._own(name), "external": True} for name in names}

        services = {each.name: self._definition(each) for each in self._project.services.members}
        return {
            "services": services,
            "networks": external(self._networks),
            "volumes": external(self._volumes),
        }

    def _definition(self, service: Service) -> dict[str, Any]:
        image, volumes = self._project.images[service.name], self._project.volumes[service.name]
        definition = {
            "mem_limit": self._spec.limits.memory_bytes,
            "pids_limit": _PROCESSES,
            **service.settings,
            "image": image["Tag"],
            "environment": {**dict.fromkeys(_PROXIES, ""), **service.env},
            "labels": self._labels,
            "volumes": [{"type": "volume", "source": name, "target": at} for at, name in volumes.items()],
            "networks": {name: {"aliases": list(aliases)} for name, aliases in service.networks.items()},
            "cap_drop": sorted({"MKNOD", "NET_RAW", *service.settings.get("cap_drop", ())}),
            "security_opt": ["no-new-privileges:true"],
            "logging": {"driver": "json-file", "options": {"max-size": "1m"}},
        }
        if "cpus" in definition:
            definition["cpus"] = min(definition["cpus"], self._project.traits.cpus)
        # Most checks are made only every few seconds, which each sandbox would have to wait.
        check = service.settings.get("healthcheck") or image["Config"].get("Healthcheck")
        if check and not check.get("disable"):
            patience = {"interval": _CHECK_EVERY, "start_period": f"{service.patience}s"}
            definition["healthcheck"] = {**service.settings.get("healthcheck", {}), **patience}
        return definition if self._spec.network else {**definition, "dns": [NO_NAME_SERVER]}

    def _states(self) -> dict[str, Mapping[str, Any]]:
        with engine_errors():
            listed = self._api.containers(all=True, filters={"label": self.label})
            return {c["Labels"][_NAME]: self._api.inspect_container(c["Id"]) for c in listed}

    def _not_ready(self) -> list[str]:
        """Compose's own wait takes a service that has done its job and ended for one that failed."""
        waiting, states = [], self._states()
        for service in self._project.services.members:
            state = states[service.name]["State"]
            health = (state.get("Health") or {}).get("Status")
            if not state["Running"] and state["ExitCode"]:
                raise self._failure(f"the service {service.name} ended with status {state['ExitCode']}")
            if state["Running"] and health == "unhealthy":
                raise self._failure(f"the health check of the service {service.name} did not pass")
            if state["Running"] and (service.runs_once or health == "starting"):
                waiting.append(service.name)
        return waiting

    def _failure(self, what: str) -> UnavailableError:
        with engine_errors():
            logs = {
                name: self._api.logs(found["Id"], tail=_LOG_LINES) for name, found in self._states().items()
            }
        said = "".join(
            f"\n[{name}]\n{log.decode(errors='replace')[-2000:]}" for name, log in logs.items() if log
        )
        advice = (
            "" if self._spec.network else " If a service downloads as it starts, it needs --network task."
        )
        message = f"{self._project.services.file}: {what.rstrip('.')}.{advice}{said}"
        return UnavailableError(self._spec.secrets.mask_text(message))


def _image(service: Service, file: Path, builder: Builder) -> dict[str, Any]:
    folder, where = file.parent, f"{file}: the service {service.name}"
    base = service.image
    if base is None:
        steps = read_steps(folder / service.context / service.dockerfile, of_service=True)
        context = Context(folder / service.context)
        built = builder.build(recipe(steps, ()), context, where, service.arguments, service.target)
        if not service.files:
            return built
        base = built["Tag"]
    copies = "".join(f"COPY {json.dumps([source, place])}\n" for place, source in service.files.items())
    return builder.build(f"FROM {base}\n{copies}", Context(folder, whole=True) if copies else None, where)
