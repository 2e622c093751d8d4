"""What a task asks of an image."""

import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

DEFAULT_WORKDIR = "/app"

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

    @property
    def dockerfile(self) -> Path | None:
        return self.folder / "Dockerfile" if self.folder and (self.folder / "Dockerfile").exists() else None

    @property
    def needs_docker(self) -> str | None:
        """What there is about it that only Docker can give."""
        if self.dockerfile or self.image:
            return "a prebuilt image" if self.image else "a Dockerfile"
        if self.entrypoint or self.command or self.healthcheck:
            return "a service"
        workdir = PurePosixPath(self.workdir or DEFAULT_WORKDIR)
        if str(workdir) == "/" or any(map(workdir.is_relative_to, _SYSTEM)):
            return f"the working folder {self.workdir}"
        return None
