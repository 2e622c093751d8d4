"""What a task asks of an image."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

DEFAULT_WORKDIR = "/app"
ROOT = "0"
MAIN = "main"
"""The sandbox's own name in a Compose file."""

_SYSTEM = ("/bin", "/etc", "/lib", "/lib32", "/lib64", "/sbin", "/usr")
"""Outside Docker, these are the host's."""


@dataclass(frozen=True)
class Healthcheck:
    """A command that succeeds once the image's services are ready."""

    command: str
    seconds: float


def healthcheck_command(test: list[str]) -> str | None:
    """Docker's way to write one: CMD and arguments, CMD-SHELL and a line, or NONE."""
    kind, *words = test or ["NONE"]
    return {"CMD": shlex.join(words), "CMD-SHELL": " ".join(words)}.get(kind)


def is_root(user: str | None) -> bool:
    return (user or ROOT).partition(":")[0] in (ROOT, "root")


@dataclass(frozen=True)
class Service:
    """A container that runs beside a sandbox. Its paths on the host are relative to the Compose file."""

    name: str
    image: str | None = None
    """It is built from `dockerfile` and `context` if this is None."""
    context: str = "."
    dockerfile: str = "Dockerfile"
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    """Those of the task that it mounts, by where. They are copied into its image."""
    volumes: Mapping[str, str] = field(default_factory=dict)
    """Their names, by where they are mounted."""
    networks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each with the other names that it has there."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that Compose is given as they are."""
    runs_once: bool = False
    """Another waits for it to end, as for one that fills a database."""
    patience: int = 120
    """For how many seconds its health check may fail as it starts."""


@dataclass(frozen=True)
class Services:
    file: Path
    members: tuple[Service, ...]
    joined: tuple[str, ...]
    """The networks that the sandbox is on."""
    internal: frozenset[str] = frozenset()
    """The networks that lead nowhere, even if the user allows a network."""


@dataclass(frozen=True)
class Environment:
    folder: Path | None = None
    """A Docker build context, or else inputs for the working folder."""
    build_seconds: float = 1800
    image: str | None = None
    """A prebuilt image, which is used in place of any Dockerfile."""
    workdir: str | None = None
    left_out: tuple[str, ...] = ()
    """Folders of curated skills, relative to `folder`. No sandbox gets their files."""
    skills_dir: str | None = None
    """Where the image may hold curated skills, which are deleted from it."""
    entrypoint: tuple[str, ...] | None = None
    """In place of the image's."""
    command: tuple[str, ...] = ()
    """What the entrypoint is to start, if not just an idle process."""
    healthcheck: Healthcheck | None = None
    services: Services | None = None
    user: str | None = None
    """Who does the work, if not the image's user."""
    test_users: tuple[str, ...] = ()

    @property
    def dockerfile(self) -> Path | None:
        return self.folder / "Dockerfile" if self.folder and (self.folder / "Dockerfile").exists() else None

    @property
    def needs_docker(self) -> str | None:
        """What there is about it that only Docker can give."""
        if self.dockerfile or self.image:
            return "a prebuilt image" if self.image else "a Dockerfile"
        if self.entrypoint or self.command or self.healthcheck or self.services:
            return "a service"
        if not all(map(is_root, (self.user, *self.test_users))):
            return "a user other than root"
        workdir = PurePosixPath(self.workdir or DEFAULT_WORKDIR)
        if str(workdir) == "/" or any(map(workdir.is_relative_to, _SYSTEM)):
            return f"the working folder {self.workdir}"
        return None
